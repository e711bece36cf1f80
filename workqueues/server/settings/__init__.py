"""Django's settings. Everything an operator can change comes from the environment."""

from .api import *  # noqa: F403
from .application import *  # noqa: F403
from .installation import *  # noqa: F403
from .sign_in import *  # noqa: F403
