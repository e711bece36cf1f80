"""A queue's settings in plain words. Their limits are the service's to check."""

from typing import Any, cast

from django import forms
from django.utils.translation import gettext_lazy as _

from portal.forms.fields import SecondsField
from workqueues.models import Environment, Queue, SchemaType, UniqueReferences
from workqueues.models.queue import RetentionAction
from workqueues.services.queues import SETTINGS

BASICS = ["name", "description", "environment", "unique_references", "expire_after_seconds"]
FOLDS = [
    (
        _("Retries and failures"),
        ["max_retries", "retry_delay_seconds", "lease_seconds", "retry_abandoned", "breaker_failures"],
    ),
    (_("Deadlines"), ["sla_seconds", "risk_sla_seconds"]),
    (_("Keeping finished items"), ["retention_days", "retention_action", "reference_memory_days"]),
    (_("Other"), ["key", "allow_hold_queued"]),
]


def code_box(rows: int) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "class": "font-monospace", "spellcheck": "false"})


class QueueForm(forms.Form):
    name = forms.CharField(label=_("Name"))
    description = forms.CharField(label=_("Description"), required=False, widget=forms.Textarea({"rows": 2}))
    environment = forms.ModelChoiceField(
        Environment.objects.order_by("name"), label=_("Environment"), empty_label=None
    )
    unique_references = forms.ChoiceField(
        label=_("References"),
        choices=UniqueReferences.choices,
        help_text=_(
            "Unique references stop the same invoice from being added twice. A run that repeats monthly then "
            "needs the month in each reference, such as RENT-12-2027-03. Later this can only be turned off."
        ),
    )
    expire_after_seconds = SecondsField(
        label=_("Items expire after"),
        required=False,
        help_text=_("An item that no robot has taken by then is never handed out. Leave empty for never."),
    )
    schema_type = forms.ChoiceField(
        label=_("Schema type"), required=False, choices=[("", _("None")), *SchemaType.choices]
    )
    schema = forms.CharField(label=_("Schema text"), required=False, widget=code_box(8))
    trial = forms.CharField(
        label=_("An input to try"), required=False, widget=code_box(3), help_text=_("It is not saved.")
    )
    max_retries = forms.IntegerField(
        label=_("Automatic retries"),
        help_text=_("For IT / application exceptions. Business exceptions always wait for a person."),
    )
    retry_delay_seconds = SecondsField(
        label=_("Wait before a retry"), help_text=_("It doubles with each retry.")
    )
    lease_seconds = SecondsField(
        label=_("Give up on a silent robot after"),
        help_text=_('Its item comes to the inbox as "outcome unknown".'),
    )
    retry_abandoned = forms.BooleanField(
        label=_("Also retry items whose outcome is unknown"),
        required=False,
        help_text=_("Only if doing an item twice does no harm: the robot may have finished it."),
    )
    breaker_failures = forms.IntegerField(
        label=_("Stop after this many IT failures in a row"),
        required=False,
        help_text=_("The queue then tries one item from time to time, and resumes at the first success."),
    )
    sla_seconds = SecondsField(
        label=_("Items are due within"),
        required=False,
        help_text=_("The SLA, for items without a deadline of their own."),
    )
    risk_sla_seconds = SecondsField(label=_("Items are at risk after"), required=False)
    retention_days = forms.IntegerField(
        label=_("Days to keep finished items"),
        help_text=_("Items that wait, are on hold or need review are always kept."),
    )
    retention_action = forms.ChoiceField(label=_("After that"), choices=RetentionAction.choices)
    reference_memory_days = forms.IntegerField(label=_("Days that a removed item's reference stays taken"))
    key = forms.CharField(
        label=_("Key"), help_text=_("Robots can use it instead of the name, so the name is free to change.")
    )
    allow_hold_queued = forms.BooleanField(label=_("Let reviewers put queued items on hold"), required=False)

    # The settings as the panel first showed them, so that saving it keeps another owner's change meanwhile.
    was = forms.JSONField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, queue: Queue | None) -> None:
        shown = queue or Queue(environment=Environment.objects.filter(name=Environment.DEFAULT).first())
        super().__init__(data, initial={name: getattr(shown, name, None) for name in self.base_fields})
        self.initial["was"] = {n: self.initial.get(n) for n in SETTINGS if n != "schema"} if queue else None
        self.tried = self.is_bound and "try" in self.data
        if self.tried:
            for field in self.fields.values():
                field.required = False
        if queue:
            del self.fields["environment"]
            kept = {queue.unique_references, UniqueReferences.OFF}
            references = cast(forms.ChoiceField, self.fields["unique_references"])
            references.choices = [each for each in UniqueReferences.choices if each[0] in kept]
            self.fields["schema"].disabled = self.fields["schema_type"].disabled = bool(queue.schema)

    def basics(self) -> list[forms.BoundField]:
        return [self[name] for name in BASICS if name in self.fields]

    def folds(self) -> list[tuple[Any, list[forms.BoundField]]]:
        return [(heading, [self[name] for name in names]) for heading, names in FOLDS]

    def settings(self) -> dict[str, Any]:
        was = self.cleaned_data["was"] if isinstance(self.cleaned_data["was"], dict) else {}
        typed = {name: self.cleaned_data[name] for name in SETTINGS if name in self.fields}
        return {
            name: value
            for name, value in typed.items()
            if not self.fields[name].disabled and (name not in was or was[name] != value)
        }


class DeleteQueueForm(forms.Form):
    name = forms.CharField(
        label=_("Type the queue's name to confirm"), widget=forms.TextInput({"autocomplete": "off"})
    )

    def __init__(self, data: Any, queue: Queue) -> None:
        super().__init__(data)
        self.queue = queue

    def clean_name(self) -> str:
        if self.cleaned_data["name"] != self.queue.name:
            raise forms.ValidationError(_('That is not "%s".') % self.queue.name)
        return self.queue.name
