from typing import Any

from django.http import HttpRequest

from portal.extensions import section
from workqueues.models import Queue
from workqueues.services.predictions import LOOKAHEAD, predict


@section("queue_overview", "sla/outlook.html", order=10)
def outlook(request: HttpRequest, queue: Queue) -> dict[str, Any] | None:
    prediction = predict(queue)
    if prediction.state in ("empty", "paused"):
        return None
    return {"queue": queue, "prediction": prediction, "partial": prediction.deadlines_checked == LOOKAHEAD}
