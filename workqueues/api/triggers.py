"""A queue's trigger and schedules."""

from datetime import datetime

from django.http import HttpRequest, HttpResponse
from drf_spectacular.utils import extend_schema
from msgspec import UNSET, Struct, UnsetType, convert, to_builtins

from workqueues.engine.shapes import Shape
from workqueues.services import schedules, triggers

from .endpoint import Endpoint, answer, route
from .openapi import PAGE, listing_of


class NewTrigger(Shape):
    process: str
    min_items: int | UnsetType = UNSET
    items_per_job: int | UnsetType = UNSET
    max_jobs: int | UnsetType = UNSET
    recheck_minutes: int | UnsetType = UNSET


class Trigger(Struct):
    id: int
    process: str
    min_items: int
    items_per_job: int
    max_jobs: int
    recheck_minutes: int
    checked_at: datetime


class NewSchedule(Shape):
    process: str
    cron: str
    timezone: str = "UTC"


class Schedule(Struct):
    id: int
    process: str
    cron: str
    timezone: str
    next_run_at: datetime


def _schedule_json(schedule: object) -> Schedule:
    return convert(schedule, Schedule, from_attributes=True)


class TriggerView(Endpoint):
    @extend_schema(responses={200: Trigger})
    def get(self, request: HttpRequest, queue: str) -> HttpResponse:
        """The queue's trigger; 404 if it has none."""
        trigger = triggers.open_trigger(self.actor, self.open_queue(queue))
        return answer(convert(trigger, Trigger, from_attributes=True))

    @extend_schema(request=NewTrigger, responses={200: Trigger})
    def put(self, request: HttpRequest, queue: str) -> HttpResponse:
        """Sets the trigger, and asks at once for the jobs that it calls for."""
        trigger = triggers.set_trigger(
            self.actor, self.open_queue(queue), **to_builtins(self.body(NewTrigger))
        )
        return answer(convert(trigger, Trigger, from_attributes=True))

    @extend_schema(responses={204: None})
    def delete(self, request: HttpRequest, queue: str) -> HttpResponse:
        """Deletes the trigger, and stops its pending jobs."""
        triggers.delete_trigger(self.actor, self.open_queue(queue))
        return answer(None, 204)


class SchedulesView(Endpoint):
    @extend_schema(responses={200: listing_of(Schedule)}, parameters=PAGE)
    def get(self, request: HttpRequest, queue: str) -> HttpResponse:
        """The queue's schedules."""
        return self.listing(schedules.list_schedules(self.actor, self.open_queue(queue)), _schedule_json)

    @extend_schema(request=NewSchedule, responses={201: Schedule})
    def post(self, request: HttpRequest, queue: str) -> HttpResponse:
        """Adds a schedule, which asks for a job at the times of a cron expression."""
        added = schedules.add_schedule(
            self.actor, self.open_queue(queue), **to_builtins(self.body(NewSchedule))
        )
        return answer(_schedule_json(added), 201)


class ScheduleView(Endpoint):
    @extend_schema(responses={204: None})
    def delete(self, request: HttpRequest, queue: str, schedule: int) -> HttpResponse:
        """Deletes the schedule, and stops its pending job."""
        schedules.delete_schedule(self.actor, self.open_queue(queue), schedule)
        return answer(None, 204)


urlpatterns = [
    route("queues/<queue>/trigger", TriggerView),
    route("queues/<queue>/schedules", SchedulesView),
    route("queues/<queue>/schedules/<int:schedule>", ScheduleView),
]
