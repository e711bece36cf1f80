from django.http import HttpRequest, HttpResponse
from drf_spectacular.utils import extend_schema

from workqueues.services.retention import RetentionState, retention_state

from .endpoint import Endpoint, answer, route


class RetentionView(Endpoint):
    @extend_schema(responses={200: RetentionState})
    def get(self, request: HttpRequest, queue: str) -> HttpResponse:
        """When the next item will be removed, and whether the archive can be written."""
        return answer(retention_state(self.actor, self.open_queue(queue)))


urlpatterns = [route("queues/<queue>/retention", RetentionView)]
