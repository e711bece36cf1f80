from django.db import models
from django.db.models.functions import Lower
from django.utils.functional import cached_property
from django.utils.timezone import now

from workqueues import limits

from .queue import Environment, Queue, fits_in_a_url
from .settings_version import changes_settings_version


class Flow(models.Model):
    """An ordered chain of queues. Finishing one step starts the next."""

    environment = models.ForeignKey(Environment, models.PROTECT, related_name="flows")
    name = models.CharField(max_length=limits.NAME_CHARACTERS, validators=[fits_in_a_url])
    created_at = models.DateTimeField(default=now, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint("environment", Lower("name"), name="flow_name_in_any_case")]
        triggers = [changes_settings_version()]

    def __str__(self) -> str:
        return self.name


class FlowStep(models.Model):
    flow = models.ForeignKey(Flow, models.CASCADE, related_name="steps")
    queue = models.ForeignKey(Queue, models.CASCADE, related_name="steps", db_index=False)
    position = models.PositiveSmallIntegerField()

    class Meta:
        ordering = ["position"]
        constraints = [
            models.UniqueConstraint("queue", name="one_flow_per_queue"),
            models.UniqueConstraint("flow", "position", name="one_step_per_position"),
        ]
        triggers = [changes_settings_version()]

    def __str__(self) -> str:
        return f"{self.flow}: {self.queue}"

    @cached_property
    def next_queue(self) -> Queue | None:
        return Queue.objects.filter(steps__flow=self.flow_id, steps__position=self.position + 1).first()
