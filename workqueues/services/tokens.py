"""Issuing tokens, and signing in with them."""

import secrets
from datetime import datetime, timedelta
from hashlib import sha256
from typing import NamedTuple

from django.db import transaction
from django.db.models import Min
from django.utils import timezone

from workqueues.engine.combiner import Combiner
from workqueues.engine.statements import run
from workqueues.errors import Unauthenticated
from workqueues.formats.text import checked, moment
from workqueues.models import Account, Token

from . import audit
from .access import grants_of, require_admin

PREFIX = "wq_"

# Also how closely a token's last use is known.
_REMEMBERED_FOR = timedelta(minutes=1)


class _SignIn(NamedTuple):
    account: Account
    settings_version: object
    good_until: datetime


_sign_ins: dict[str, _SignIn] = {}
_settings_version: Combiner[None, object] = Combiner(lambda calls: [run("settings_version")] * len(calls))


def _digest(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()


@transaction.atomic
def issue_token(
    actor: Account | None, account: Account, *, name: str = "", expires_at: datetime | None = None
) -> tuple[Token, str]:
    """The secret is shown once and never stored. No actor means the command line."""
    if actor:
        require_admin(actor)
    secret = PREFIX + secrets.token_urlsafe(32)
    token = Token.objects.create(
        account=account,
        name=checked("name", name, 150),
        digest=_digest(secret),
        hint=secret[:9],
        expires_at=moment("expires_at", expires_at),
    )
    audit.record(actor, "token.issued", account.username, token=token.hint, expires_at=expires_at)
    return token, secret


@transaction.atomic
def revoke_token(actor: Account, token: Token) -> None:
    require_admin(actor)
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        audit.record(actor, "token.revoked", token.account.username, token=token.hint)


def sign_in(secret: str) -> Account:
    return _account_of(_digest(secret))


def signed_in_again(actor: Account) -> Account:
    """The account as it is now, after a long wait in which its token or grants may have ended."""
    if actor.token_digest:
        return _account_of(actor.token_digest)
    return Account.objects.get(pk=actor.pk)


def _account_of(digest: str) -> Account:
    # Read before the token, so that what is remembered is never older than the version it is filed under.
    version, now = _settings_version.submit(None, None), timezone.now()
    known = _sign_ins.get(digest)
    if known and known.settings_version == version and now < known.good_until:
        return known.account
    _sign_ins.pop(digest, None)

    live = Token.objects.filter(digest=digest, revoked_at=None, account__is_active=True)
    token = live.exclude(expires_at__lte=now).select_related("account").first()
    if token is None:
        raise Unauthenticated("This token is unknown, expired or revoked. Ask an admin for a new one.")
    if token.last_used_at is None or token.last_used_at <= now - _REMEMBERED_FOR:
        Token.objects.filter(pk=token.pk).update(last_used_at=now)
    account = token.account
    account.token_digest, account.memo = digest, {}
    grant_ends = grants_of(account).aggregate(first=Min("expires_at"))["first"]
    good_until = min(filter(None, [now + _REMEMBERED_FOR, token.expires_at, grant_ends]))
    for stale in [key for key, other in list(_sign_ins.items()) if other.good_until <= now]:
        _sign_ins.pop(stale, None)
    _sign_ins[digest] = _SignIn(account, version, good_until)
    return account
