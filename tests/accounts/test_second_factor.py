import pytest
from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from django.test import Client

from workqueues.models import AuditEntry
from workqueues.services import invitations

pytestmark = pytest.mark.django_db

CODE_PAGE = "/accounts/2fa/authenticate/"


@pytest.fixture
def clerk(make_person):
    person = make_person("clerk@example.com")
    TOTP.activate(person, generate_totp_secret())
    return person


def test_the_password_alone_is_not_enough_and_guessing_codes_is_limited(clerk, client, sign_in, signed_in):
    assert sign_in(clerk.email).url == CODE_PAGE
    assert client.post(CODE_PAGE, {}).url == CODE_PAGE
    pages = [client.post(CODE_PAGE, {"code": "wrong"}).text for _ in range(6)]
    assert "Incorrect code" in pages[0] and "Too many" in pages[-1]
    assert not signed_in()


def test_a_password_link_is_no_way_around_it(clerk, client, signed_in):
    assert (
        client.post(invitations.password_link(None, clerk), {"password": "a brand new phrase"}).url
        == CODE_PAGE
    )
    assert not signed_in()


def test_an_admin_resets_it_for_somebody_who_lost_their_phone(clerk, admin, sign_in):
    (theirs := Client()).force_login(admin)
    theirs.post(f"/people/{clerk.pk}/reset-two-factor/")
    assert sign_in(clerk.email).url == "/"
    assert AuditEntry.objects.filter(action="two_factor.reset", actor=admin.username).exists()
