from django.db import transaction
from django.db.models import ProtectedError

from workqueues.errors import Invalid
from workqueues.models import Account, Environment

from . import audit
from .access import require_admin


@transaction.atomic
def delete_environment(actor: Account, environment: Environment) -> None:
    require_admin(actor)
    if environment.name == Environment.DEFAULT:
        raise Invalid("The default environment stays: it is the one for calls that name none.")
    try:
        # Creating a queue takes the same lock.
        list(Environment.objects.select_for_update().filter(pk=environment.pk))
        Environment.objects.filter(pk=environment.pk).delete()
    except ProtectedError:
        raise Invalid(
            f'"{environment}" still holds queues or flows. Delete those, and try again a minute later.'
        ) from None
    audit.record(actor, "environment.deleted", environment.name)
