"""Errors as problem details (RFC 9457)."""

from http import HTTPStatus
from typing import Any

import msgspec
from django.http import HttpResponse

from workqueues.errors import TryLater, Unauthenticated, WorkQueuesError


class Problem(msgspec.Struct):
    """`code` is stable. Each of `errors` has a `detail`, and a `field` or an `index`."""

    title: str
    status: int
    code: str
    detail: str
    errors: list[dict[str, Any]] = []


def problem(error: WorkQueuesError) -> HttpResponse:
    body = {"title": HTTPStatus(error.status).phrase, "status": error.status, **error.as_dict()}
    response = HttpResponse(
        msgspec.json.encode(body), status=error.status, content_type="application/problem+json; charset=utf-8"
    )
    if isinstance(error, TryLater):
        response["Retry-After"] = error.retry_after
    if isinstance(error, Unauthenticated):
        response["WWW-Authenticate"] = "Bearer"
    return response
