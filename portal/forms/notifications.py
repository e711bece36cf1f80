from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from workqueues.models.mail import MailKind
from workqueues.models.webhook import WebhookEvent


class WebhookForm(forms.Form):
    url = forms.CharField(
        label=_("Address"),
        widget=forms.URLInput(attrs={"placeholder": "https://example.com/hook"}),
        help_text=_("Each event is sent there as a signed POST request."),
    )
    events = forms.MultipleChoiceField(
        label=_("Send when"),
        choices=WebhookEvent.choices,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": _("Choose at least one event.")},
    )


class MailForm(forms.Form):
    kinds = forms.MultipleChoiceField(
        label=_("Mail me when"), required=False, widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, data: Any, choices: dict[str, bool]) -> None:
        super().__init__(data, initial={"kinds": [kind for kind, wanted in choices.items() if wanted]})
        self.fields["kinds"].choices = [(kind, MailKind(kind).label) for kind in choices]  # type: ignore[attr-defined]
