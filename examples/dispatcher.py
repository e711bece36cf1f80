"""Adds a payment for each row of a CSV file. Running it again adds none twice."""

import csv
import sys
from pathlib import Path

from workqueues_client import Client

with Path(sys.argv[1]).open(encoding="utf-8-sig", newline="") as file:
    payments = ({"input": row, "reference": row["Trans No"]} for row in csv.DictReader(file))
    batch = Client().queue("payments").add_many(payments, on_error="skip")
print(f"{batch.added} added, {batch.skipped} skipped.")
