"""A robot written with UiPath's own SDK. test_sdk.py runs it in an environment of its own."""

import json
import os

from uipath.platform import UiPath
from uipath.platform.orchestrator import CommitType

queues = UiPath(base_url=os.environ["ROBOT_URL"], secret=os.environ["ROBOT_TOKEN"]).queues
where = {"queue_name": "invoices", "folder_path": "Shared"}

first = {"Reference": "INV-1", "Priority": "High", "SpecificContent": {"vendor": "Zoë"}, "Source": "Test"}
added = queues.create_item(first, **where)
bulk = queues.create_items(
    [{"Reference": "INV-2"}, {"Reference": "INV-1"}],
    commit_type=CommitType.PROCESS_ALL_INDEPENDENTLY,
    **where,
)

failure = {
    "IsSuccessful": False,
    "ProcessingException": {"Type": "ApplicationException", "Reason": "Timeout"},
}
for result in (failure, failure, {"IsSuccessful": True, "Output": {"booked": True}}):
    item = queues.create_transaction_item({}, **where)
    queues.update_progress_of_transaction_item(str(item["Id"]), "Booking", **where)
    queues.complete_transaction_item(str(item["Id"]), result, **where)

queues.create_transaction_item({"SpecificContent": {"at": "once"}}, **where)
print(json.dumps({"added": added, "bulk": bulk, "listed": queues.list_items(**where)}))
