"""Mounts the `urlpatterns` of every module in this package."""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.urls import path, re_path, resolve
from django.views.decorators.csrf import csrf_exempt
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from workqueues.errors import NotFound

from .problems import problem


@login_not_required
@csrf_exempt
def unmatched(request: HttpRequest) -> Any:
    """A trailing slash is served in place: many HTTP clients turn a redirected POST into a GET."""
    if request.path_info.endswith("/") and (bare := request.path_info.rstrip("/")) != "/api/v1":
        match = resolve(bare)
        if match.func is not unmatched:
            return match.func(request, **match.kwargs)
    return problem(NotFound("There is no such address. /api/v1/docs lists them."))


@login_not_required
def docs(request: HttpRequest) -> HttpResponse:
    response = SpectacularSwaggerSplitView.as_view(url="/api/v1/schema")(request)
    response["Content-Security-Policy"] = (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:"
    )
    return response


# Addresses are tried in order, so the robots' come first.
_names = sorted((m.name for m in iter_modules([str(Path(__file__).parent)])), key=lambda name: name != "work")
_modules = [import_module(f"{__package__}.{name}") for name in _names if name != "urls"]

urlpatterns = [
    *(pattern for module in _modules for pattern in getattr(module, "urlpatterns", ())),
    path("schema", SpectacularJSONAPIView.as_view()),
    path("docs", docs),
    re_path("", unmatched),
]
