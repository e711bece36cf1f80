"""Made-up invoices of about 1 KB. They differ from each other, so nothing compresses or indexes too well."""

import random
from collections.abc import Iterator
from functools import cache
from typing import Any

_LETTERS = "eeeeeaaaiiooutttnnnssrrhlldcmfpgwybvkxjqz"
_VARIANTS = 4093


@cache
def _variants() -> list[dict[str, Any]]:
    chance = random.Random(1)
    vocabulary = ["".join(chance.choices(_LETTERS, k=chance.randint(3, 10))) for _ in range(20_000)]

    def words(count: int) -> str:
        return " ".join(chance.choices(vocabulary, k=count))

    return [
        {
            "vendor": words(2).title(),
            "iban": f"XX{chance.randrange(10**20):020}",
            "amount": chance.randrange(1, 5_000_000) / 100,
            "currency": chance.choice(["EUR", "GBP", "USD"]),
            "due": f"2027-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}",
            "lines": [
                {"sku": f"S-{chance.randrange(10**6)}", "count": chance.randint(1, 99), "text": words(7)}
                for _ in range(chance.randint(3, 7))
            ],
            "note": words(52),
        }
        for _ in range(_VARIANTS)
    ]


def invoice(number: int) -> dict[str, Any]:
    return {"number": number, **_variants()[number % _VARIANTS]}


def in_calls(first: int, count: int, per_call: int = 5_000) -> Iterator[range]:
    """The numbers of `count` invoices, in the portions that every system is given them in."""
    for start in range(first, first + count, per_call):
        yield range(start, min(start + per_call, first + count))
