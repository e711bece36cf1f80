from decimal import Decimal

from workqueues_client import BusinessException, Client

for item in (run := Client().queue("payments").process()):
    with item:
        if (amount := Decimal(item.input["Amount"])) <= 0:
            raise BusinessException("Invalid amount")
        if amount > 100_000 and not item.decision:
            raise BusinessException("Needs approval", choices=["pay", "reject"])
        rejected = item.decision and item.decision.value == "reject"
        item.output = {"paid": 0 if rejected else amount}  # A real robot pays here.
print(run.summary)
