"""Each module of views/ lists its own addresses in `urlpatterns`."""

from importlib import import_module
from pkgutil import walk_packages

from portal import views

urlpatterns = [
    pattern
    for module in walk_packages(views.__path__, f"{views.__name__}.")
    for pattern in getattr(import_module(module.name), "urlpatterns", [])
]
