"""The Python client for a workqueues server."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .public import *  # noqa: F403
else:
    # Loaded on first use, so that `wq --help` does not wait for the HTTP and JSON libraries.
    def __getattr__(name):
        public = import_module(f"{__name__}.public")
        if name != "__all__" and name not in public.__all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(public, name)

    def __dir__():
        return __getattr__("__all__")
