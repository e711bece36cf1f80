from datetime import timedelta

from django.core.management import call_command
from django.utils import timezone

from workqueues.models import Account, Attempt, Item, Queue, Token


def test_the_demo_is_alive_marked_harmless_and_added_once(api, make_queue):
    mine = make_queue("demo-refunds")
    accounts_before = list(Account.objects.values_list("pk", flat=True))

    call_command("demo")

    made_up = Queue.objects.filter(name__startswith="demo-").exclude(pk=mine.pk)
    assert len(made_up) == 3
    assert all(queue.description.startswith("Made-up") for queue in made_up)
    assert not Item.objects.filter(queue=mine).exists()
    stats = api.get("/queues/demo-invoices/stats").json()
    assert all(stats["counts"][status] for status in ("queued", "processing", "processed", "exception"))
    failed = api.get("/queues/demo-invoices/items?review=open&limit=1000").json()["results"]
    assert {"business", "abandoned"} <= {item["exception"]["type"] for item in failed}
    assert any(item["exception"]["choices"] for item in failed)
    assert Attempt.objects.earliest("started_at").started_at < timezone.now() - timedelta(days=13)
    assert Attempt.objects.latest("ended_at").ended_at < timezone.now()

    added = Account.objects.exclude(pk__in=accounts_before)
    assert added
    assert not any(a.has_usable_password() or a.email or a.is_superuser for a in added)
    assert not Token.objects.filter(account__in=added).exists()

    api.delete("/queues/demo-invoices")
    call_command("demo")
    assert made_up.all().count() == 2
