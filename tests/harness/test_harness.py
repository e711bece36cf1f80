from types import SimpleNamespace

import pytest

from benchmarks import robots
from benchmarks.measuring import Work, alternate
from benchmarks.systems import Ours
from tests.support.api import ok


@pytest.mark.processes
@pytest.mark.parametrize(
    "robot", [robots.claiming("invoices", 7), robots.claiming_then_finishing("invoices")]
)
def test_the_robots_count_exactly_the_items_that_they_finish(web, api, queue, robot):
    ok(api.post("/queues/invoices/items/bulk", {"items": [{"input": "x" * 50_000}] * 20}), 201)
    work = robots.run(web.port, [api.token] * 2, robot, seconds=600)
    assert len(work.ids) == len(set(work.ids)) == 20
    assert api.counts() == {"processed": 20}


def test_an_item_that_is_handed_out_twice_stops_the_run():
    server = SimpleNamespace(create_queue=lambda name: None, performers=lambda queue, count: [])
    system = Ours("plain", server, size=0, robot_count=0)
    system.record(Work([1, 2], seconds=1))
    with pytest.raises(RuntimeError, match="1 item"):
        system.record(Work([3, 2], seconds=1))


def test_rounds_alternate_and_ratios_are_taken_round_by_round():
    clock = iter([1, 2, 9, 3, 4, 40])
    figures = alternate({"a": clock.__next__, "b": clock.__next__}, rounds=3)
    assert str(figures["b"] / figures["a"]) == "3.00 (2.00–10.00)"
