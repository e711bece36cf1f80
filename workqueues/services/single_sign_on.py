"""Who is let in on the word of the OpenID Connect provider, and which groups they are then in."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.auth.models import Group
from django.db import transaction

from workqueues.errors import Forbidden, Invalid
from workqueues.formats.text import salvaged
from workqueues.models import Account

from . import audit
from .accounts import require_active, set_admin
from .groups import set_groups
from .people import add_person, find_person


@transaction.atomic
def admit(known: Account | None, claims: Mapping[str, Any]) -> Account:
    """`known` is whoever this identity signed in as before."""
    claimed = claims.get(settings.OIDC_GROUPS_CLAIM)
    names = {
        salvaged(str(name), 300) for name in (claimed if isinstance(claimed, list) else [claimed]) if name
    }
    groups = list(Group.objects.filter(at_provider__name__in=names))
    admin = settings.OIDC_ADMIN_GROUP in names

    person = known or _newcomer(claims, expected=admin or bool(groups))
    require_active(person)
    # With a password they could go on signing in after the provider has shut them out.
    if person.has_usable_password():
        person.set_unusable_password()
        person.save(update_fields=["password"])
    set_groups(None, person, [*person.groups.filter(at_provider=None), *groups])
    if settings.OIDC_ADMIN_GROUP:
        # The last admin stays one, whatever the provider says.
        with suppress(Invalid):
            set_admin(None, person, admin)
    return Account.objects.get(pk=person.pk)


def _newcomer(claims: Mapping[str, Any], *, expected: bool) -> Account:
    email = str(claims.get("email") or "")
    # Whoever could claim an address unchecked would get the account of the person who has it.
    if not email or not (claims.get("email_verified") in (True, "true") or settings.OIDC_TRUST_EMAIL):
        raise Forbidden("The provider did not send a verified email address. Tell an admin.")
    if not (person := find_person(email)):
        if not expected:
            raise Forbidden(
                f"{salvaged(email, 254)} has no account here yet. Ask an admin for an invitation."
            )
        person = add_person(None, email, name=salvaged(str(claims.get("name") or ""), 150))
    if SocialAccount.objects.filter(user=person).exists():
        raise Forbidden(f"{person.email} belongs to another identity at the provider. Tell an admin.")
    audit.record(None, "sign_in.provider_linked", person.username)
    return person
