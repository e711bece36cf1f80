"""The one place where the portal turns the errors of the services into something to read."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from django.contrib import messages
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils.http import url_has_allowed_host_and_scheme

from workqueues.errors import Forbidden, NotFound, WorkQueuesError


@contextmanager
def errors_on(form: BaseForm, renamed: Mapping[str, str] | None = None) -> Iterator[None]:
    """Puts a refusal on the form, beside the fields that it names, and carries on after the block.

    `renamed` gives the form's name for each field that the service calls something else.
    """
    try:
        yield
    except WorkQueuesError as error:
        if isinstance(error, Forbidden | NotFound) and not error.errors:
            raise
        for problem in error.errors or [{"detail": error.detail}]:
            field = problem.get("field", "")
            name = (renamed or {}).get(field, field)
            if name in form.fields and not form[name].is_hidden:
                form.add_error(name, problem["detail"])
            else:
                form.add_error(None, f"{field}: {problem['detail']}" if field else problem["detail"])


def answer_refusal(request: HttpRequest, error: WorkQueuesError) -> HttpResponse:
    """For a refusal that no form took: an error page, or for a button a message on the page it was on."""
    if isinstance(error, NotFound):
        # Without the detail, a queue that is not shared looks the same as one that does not exist.
        return render(request, "404.html", status=404)
    if isinstance(error, Forbidden):
        return render(request, "403.html", {"detail": error.detail}, status=403)
    came_from = request.headers.get("Referer", "")
    if request.method == "POST" and url_has_allowed_host_and_scheme(came_from, {request.get_host()}):
        messages.error(request, error.detail)
        return HttpResponseRedirect(came_from)
    return render(request, "error.html", {"detail": error.detail}, status=error.status)
