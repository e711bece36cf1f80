"""Answers for what no view answered: a refused request, a database that is down, a fault."""

import errno
import logging

import psycopg
from django import db
from django.http import HttpRequest, HttpResponse
from django.urls import get_resolver

from workqueues.api.problems import problem
from workqueues.errors import Unavailable, WorkQueuesError

log = logging.getLogger(__name__)

DATABASE_OUTAGES = (db.OperationalError, db.InterfaceError, psycopg.OperationalError, psycopg.InterfaceError)


class Fault(WorkQueuesError):
    code, status = "SERVER_ERROR", 500


def answer(request: HttpRequest, exception: Exception) -> HttpResponse:
    error = _explain(exception)
    if "text/html" not in request.META.get("HTTP_ACCEPT", ""):
        return problem(error)
    if isinstance(error, Fault):
        return get_resolver().resolve_error_handler(500)(request)
    # No template: a page's frame needs the database.
    response = problem(error)
    response.content = error.detail
    response["Content-Type"] = "text/plain; charset=utf-8"
    return response


def _explain(exception: Exception) -> WorkQueuesError:
    if isinstance(exception, WorkQueuesError):
        return exception
    if _is_full_disk(exception):
        log.error("The disk is full.")
        return Unavailable("The server's disk is full. Try again once there is room.", retry_after=30)
    if isinstance(exception, DATABASE_OUTAGES):
        log.error("The database is unavailable: %s", str(exception).partition("\n")[0])
        return Unavailable("The database is unavailable. Try again in a moment.", retry_after=2)
    log.error("A request failed.", exc_info=exception)
    return Fault("The server failed. Its log has the cause, under this answer's X-Request-Id.")


def _is_full_disk(exception: Exception) -> bool:
    if isinstance(exception, OSError):
        return exception.errno in (errno.ENOSPC, errno.EDQUOT)
    return isinstance(exception.__cause__ or exception, psycopg.errors.DiskFull)
