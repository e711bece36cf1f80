import pytest

from tests.support.api import ok
from tests.support.pages import Page


@pytest.fixture
def listing(reviewer, queue):
    return lambda query="": Page.open(reviewer, f"/queues/{queue.pk}/items/?{query}")


def titles(page):
    return page.tree.xpath("//tbody//a/text()")


def test_search_and_filters_live_in_the_address(listing, api):
    api.add("A", input={"vendor": "Zoë Ltd", "amount": 900})
    api.add("B", input={"vendor": "Other", "amount": 1000})
    assert titles(listing("q=zoë")) == ["A"]
    filters = {"Field of the input": "Amount", "Comparison": "is more than", "Value": "950"}
    page = listing().follow("Filter").fill(filters).press("Show items")
    assert page.url.endswith("?input.amount__gt=950") and titles(page) == ["B"]
    assert titles(page.follow("Remove the filter Amount is more than 950")) == ["B", "A"]


def test_columns_are_remembered_for_one_person(listing, api, admin, queue):
    api.add("A", input={"vendor": {"city": "Oslo"}, "amount": 900})
    listing().follow("Columns").fill({"Amount": False}).press("Save")
    assert "Oslo" in listing().text and "900" not in listing().text
    assert "900" in Page.open(admin, f"/queues/{queue.pk}/items/").text


def test_paging_skips_nothing_while_items_are_retried(listing, fail_many, api):
    held = fail_many(60)
    first = listing("review=open")
    assert "Select all 60 matching" in first.text
    ok(api.post(f"/items/{held[-1]['id']}/requeue"))
    second = first.follow("Next")
    assert titles(first) + titles(second) == [item["reference"] for item in reversed(held)]
    assert titles(second.follow("Previous")) == titles(first)[1:]


@pytest.mark.parametrize(
    "query", ["status=lost", "colour=red", "after=x", "q=%00", "batch=9e99", "created_after=2027", "input.=1"]
)
def test_a_bad_address_is_explained(listing, query):
    assert listing(query).status == 400


def test_an_action_on_all_counts_first_and_leaves_out_what_may_be_done(listing, failed, api):
    failed("A"), failed("B"), failed("Dead", type="abandoned")
    api.add("Paid")
    ok(api.finish(api.take()))
    panel = listing().follow("Retry")
    assert "2 items will change" in panel.text and "2 items are left out" in panel.text
    assert api.counts() == {"exception": 3, "processed": 1}

    failed("Came later")
    report = panel.press("Retry (2)").text
    assert "Queued again: 2 items. Left out, as already processed or with an unknown outcome: 2." in report
    assert api.references({"status": "queued"}) == ["A", "B"]


def test_retrying_processed_items_on_purpose_is_warned_against(listing, api):
    api.add("Paid")
    ok(api.finish(api.take()))
    assert "could do their work twice" in listing("status=processed").follow("Retry").text


def test_a_long_action_shows_its_progress(listing, fail_many, api, reviewer, monkeypatch):
    monkeypatch.setattr("portal.views.item_actions.SLICE", 2)
    fail_many(5)
    page = listing().follow("Assign").fill({"Assign to": "reviewer"}).press("Assign (5)")
    assert "2 of 5" in page.text
    assert "Assignment changed: 5 items." in page.press("Continue").press("Continue").text
    assert len(api.references({"assignee": reviewer.username})) == 5


def test_searching_a_whole_reference_goes_to_its_item_and_offers_the_rest(listing, api, reviewer):
    api.add("INV-1"), api.add("INV-10")
    page = listing("q=inv-1")
    assert titles(page) == ["INV-1"]
    [everywhere] = page.tree.xpath("//a[contains(., 'all text')]/@href")
    assert titles(Page.open(reviewer, everywhere)) == ["INV-10", "INV-1"]
