import pytest
from django.core.management import call_command
from playwright.sync_api import expect

from workqueues.models import Queue

pytestmark = pytest.mark.browser


def test_an_owner_reads_the_outlook_and_downloads_a_report(browse, check_page, admin):
    call_command("demo")
    page = browse(admin, f"/queues/{Queue.objects.get(name='demo-invoices').pk}/")
    expect(page.get_by_text("3 robots are at work")).to_be_visible()
    check_page(page, "outlook")

    page.get_by_role("link", name="Reports").click()
    expect(page.get_by_role("cell", name="Purchase order … was not found")).to_be_visible()
    expect(page.get_by_role("img", name="Deadlines")).to_be_visible()
    check_page(page, "reports")
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    assert "robot,demo-robot-1" in download.value.path().read_text()

    page.get_by_label("From").fill("2001-01-01")
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_text("spans at most 1,000 days")).to_be_visible()
    expect(page.get_by_label("From")).to_have_value("2001-01-01")
