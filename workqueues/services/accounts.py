"""What holds for people and robots alike. No actor means the command line or the sign-on provider."""

from django.contrib.auth.models import Permission
from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from workqueues.errors import Invalid, NameTaken
from workqueues.models import Account

from . import audit
from .access import require_admin
from .validation import check_fields


def admins() -> QuerySet[Account]:
    """Robots are left out: an admin that cannot sign in cannot let anybody else in."""
    return Account.objects.filter(is_superuser=True, is_active=True, is_robot=False)


def queue_creation() -> Permission:
    return Permission.objects.get(codename="add_queue", content_type__app_label="workqueues")


def add_account(actor: Account | None, account: Account, field: str) -> Account:
    """`field` is what the caller calls the username."""
    if actor:
        require_admin(actor)
    account.set_unusable_password()
    check_fields(account)
    try:
        with transaction.atomic():
            account.save()
            action = "robot.created" if account.is_robot else "person.invited"
            audit.record(actor, action, account.username, admin=account.is_superuser)
    except IntegrityError:
        raise NameTaken.at(field, f'There is already an account "{account.username}".') from None
    return account


def lock_for_change(actor: Account | None, account: Account) -> Account:
    """A fresh copy. The admins are locked too, so that two of them cannot remove each other at once."""
    list(admins().select_for_update(no_key=True).order_by("pk").values_list("pk"))
    if actor:
        require_admin(Account.objects.get(pk=actor.pk))
    return Account.objects.select_for_update(no_key=True).get(pk=account.pk)


def keep_an_admin(leaving: Account, field: str) -> None:
    if list(admins().values_list("pk", flat=True)[:2]) == [leaving.pk]:
        raise Invalid.at(field, "This is the last admin. Make somebody else an admin first.")


@transaction.atomic
def set_admin(actor: Account | None, account: Account, admin: bool) -> None:
    account = lock_for_change(actor, account)
    if account.is_superuser == admin:
        return
    if not admin:
        keep_an_admin(account, "admin")
    account.is_superuser = admin
    account.save(update_fields=["is_superuser"])
    audit.record(actor, "admin.given" if admin else "admin.removed", account.username)
