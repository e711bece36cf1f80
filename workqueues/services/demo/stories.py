"""The made-up queues: what their items hold, and how they fail. No company or person here is real."""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import Any, NamedTuple

HOUR = 3_600
COMPANIES = [
    f"Example {trade}"
    for trade in ("Paper", "Freight", "Tools", "Catering", "Textiles", "Energy", "Software", "Glassworks")
]


class Mishap(NamedTuple):
    share: float
    type: str
    reason: str
    """Filled in from the item's input."""
    choices: tuple[str, ...] = ()
    details: str = ""
    least_amount: int = 0


@dataclass(frozen=True)
class Story:
    name: str
    description: str
    prefix: str
    make_input: Callable[[Random], dict[str, Any]]
    robots: tuple[str, ...]
    items_per_day: int
    handling_seconds: int
    waiting: int
    mishaps: tuple[Mishap, ...]
    settings: dict[str, Any] = field(default_factory=dict)


def _invoice(dice: Random) -> dict[str, Any]:
    return {
        "supplier": dice.choice(COMPANIES),
        "amount": round(dice.lognormvariate(6.8, 1.1), 2),
        "currency": dice.choice(["EUR", "EUR", "EUR", "USD", "GBP"]),
        "purchase_order": f"PO-{dice.randrange(40_000, 50_000)}",
        "cost_centre": f"{dice.randrange(10, 900):05}",
    }


def _refund(dice: Random) -> dict[str, Any]:
    return {
        "order": f"SO-{dice.randrange(700_000, 800_000)}",
        "customer": {"number": f"C-{dice.randrange(10_000):04}", "country": dice.choice(["DE", "FR", "NO"])},
        "amount": round(dice.uniform(8, 420), 2),
        "why": dice.choice(["damaged", "wrong size", "arrived late", "changed mind"]),
        "goods_returned": dice.random() < 0.8,
    }


def _starter(dice: Random) -> dict[str, Any]:
    number = dice.randrange(2_000, 9_000)
    return {
        "employee": f"E-{number}",
        "email": f"employee{number}@example.com",
        "department": dice.choice(["Finance", "Sales", "Support", "Warehouse"]),
        "systems": dice.sample(["mail", "payroll", "ERP", "VPN"], 2),
    }


def _statement(dice: Random) -> dict[str, Any]:
    return {
        "account": f"{dice.randrange(10**8):010}",
        "payer": dice.choice(COMPANIES),
        "amount": round(dice.lognormvariate(6, 1.3), 2),
    }


_TIMEOUT = """Traceback (most recent call last):
  File "book_invoice.py", line 48, in book
    erp.wait_for("Document posted", seconds=30)
TimeoutError: The ERP did not answer within 30 seconds"""
_NO_BUTTON = """Traceback (most recent call last):
  File "refund.py", line 31, in refund
    shop.click("#confirm-refund")
LookupError: No element matches #confirm-refund"""

STORIES = (
    Story(
        "demo-invoices",
        "Supplier invoices to book in the ERP.",
        "INV",
        _invoice,
        robots=("demo-robot-1", "demo-robot-2", "demo-robot-3"),
        items_per_day=130,
        handling_seconds=48,
        waiting=24,
        mishaps=(
            Mishap(0.04, "business", "Purchase order {purchase_order} was not found"),
            Mishap(
                0.5,
                "business",
                "The amount {amount} is over the approval limit",
                ("pay", "reject"),
                least_amount=5_000,
            ),
            Mishap(0.012, "business", 'Supplier "{supplier}" is blocked for payment'),
            Mishap(0.03, "application", "The ERP did not answer within 30 seconds", details=_TIMEOUT),
        ),
        settings={"max_retries": 2, "sla_seconds": 24 * HOUR, "risk_sla_seconds": 16 * HOUR},
    ),
    Story(
        "demo-refunds",
        "Refunds to customers of the web shop.",
        "RF",
        _refund,
        robots=("demo-robot-2", "demo-robot-4"),
        items_per_day=55,
        handling_seconds=95,
        waiting=9,
        mishaps=(
            Mishap(
                0.04,
                "business",
                "Order {order} is past the return period",
                ("refund in full", "give a voucher", "decline"),
            ),
            Mishap(0.035, "application", "The shop's confirm button was not found", details=_NO_BUTTON),
        ),
        settings={"sla_seconds": 4 * HOUR, "risk_sla_seconds": 3 * HOUR},
    ),
    Story(
        "demo-onboarding",
        "Accounts to open for new employees.",
        "HR",
        _starter,
        robots=("demo-robot-4",),
        items_per_day=12,
        handling_seconds=310,
        waiting=0,
        mishaps=(Mishap(0.08, "business", "The address {email} is already in use"),),
    ),
    Story(
        "demo-bank-statements",
        "Incoming payments to match with open invoices.",
        "ST",
        _statement,
        robots=("demo-robot-1",),
        items_per_day=80,
        handling_seconds=12,
        waiting=0,
        mishaps=(),
    ),
)
