"""Forms for people, robots and groups. The portal and the Django admin both save through these."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.models import Group
from django.db import transaction
from django.utils.translation import gettext_lazy as _

from portal.forms.fields import LocalTimeField, SecondsField
from portal.forms.sign_in import TimeZoneField
from workqueues.models import Account, Level, Queue
from workqueues.services import accounts, groups, people, robots, sharing


class AccountChoice(forms.ModelChoiceField):
    def label_from_instance(self, account: Any) -> str:
        if account.is_robot:
            return _("%s (robot)") % account.username
        return f"{account.name} ({account.username})" if account.name else account.username


class AccountChoices(AccountChoice, forms.ModelMultipleChoiceField):
    widget = forms.CheckboxSelectMultiple


class QueueChoice(forms.ModelChoiceField):
    def __init__(self, **options: Any) -> None:
        super().__init__(Queue.objects.select_related("environment").order_by("name"), **options)

    def label_from_instance(self, queue: Any) -> str:
        return f"{queue.name} ({queue.environment})"


def creates_queues_field() -> forms.BooleanField:
    return forms.BooleanField(
        label=_("May create queues"), required=False, help_text=_("Whoever creates a queue owns it.")
    )


class TickedBefore(forms.CharField):
    """The ids that were ticked when the page was drawn."""

    widget = forms.HiddenInput

    def __init__(self) -> None:
        super().__init__(required=False)

    def prepare_value(self, value: Any) -> Any:
        return " ".join(map(str, value)) if isinstance(value, list) else value


def reticked(form: forms.Form, name: str, current: Iterable[Any]) -> list[Any]:
    """What there is now, with only the ticks that this person added or took away."""
    before, ticked = form.cleaned_data["ticked_before"].split(), set(form.cleaned_data[name])
    kept = [each for each in current if each in ticked or str(each.pk) not in before]
    return [*kept, *(each for each in ticked if str(each.pk) not in before)]


class RightsForm(forms.Form):
    """The form remembers what each box held, so a stale page never undoes another admin's change."""

    admin = forms.BooleanField(
        label=_("Admin"),
        required=False,
        show_hidden_initial=True,
        help_text=_("Owns every queue. A person who is an admin also manages people and robots."),
    )
    creates_queues = creates_queues_field()
    groups = forms.ModelMultipleChoiceField(
        Group.objects.order_by("name"),
        label=_("Groups"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    ticked_before = TickedBefore()

    def __init__(self, data: Any, account: Account | None = None) -> None:
        super().__init__(data, initial=self.initial_for(account) if account else None)
        self.account = account
        self.fields["creates_queues"].show_hidden_initial = True
        if not Group.objects.exists():
            del self.fields["groups"]

    def initial_for(self, account: Account) -> dict[str, Any]:
        return {
            "name": account.username if account.is_robot else account.name,
            "email": account.username,
            "admin": account.is_superuser,
            "creates_queues": accounts.is_allowed_to_create_queues(account),
            "groups": (ids := list(account.groups.values_list("pk", flat=True))),
            "ticked_before": ids,
        }

    @transaction.atomic
    def save(self, actor: Account) -> Account:
        account, typed = self.save_names(actor), self.cleaned_data
        if "groups" in self.fields:
            groups.set_groups(actor, account, reticked(self, "groups", account.groups.all()))
        if "creates_queues" in self.changed_data:
            accounts.allow_creating_queues(actor, account, typed["creates_queues"])
        if "admin" in self.changed_data:
            accounts.set_admin(actor, account, typed["admin"])
        return account

    def save_names(self, actor: Account) -> Account:
        raise NotImplementedError


class PersonForm(RightsForm):
    email = forms.EmailField(label=_("Email"), max_length=254, help_text=_("They sign in with it."))
    name = forms.CharField(label=_("Name"), max_length=150, required=False)

    field_order = ["email", "name"]

    def save_names(self, actor: Account) -> Account:
        names = {"email": self.cleaned_data["email"], "name": self.cleaned_data["name"]}
        if not self.account:
            return people.add_person(actor, **names)
        people.rename_person(actor, self.account, **names)
        return self.account


class RobotForm(RightsForm):
    name = forms.CharField(
        label=_("Name"), help_text=_("It appears in the history of every item it works on.")
    )

    field_order = ["name"]

    def save_names(self, actor: Account) -> Account:
        if not self.account:
            return robots.create_robot(actor, self.cleaned_data["name"])
        robots.rename_robot(actor, self.account, self.cleaned_data["name"])
        return self.account


class NewRobotForm(RobotForm):
    queue = QueueChoice(label=_("Its first queue"), required=False, empty_label=_("None yet"))
    level = forms.ChoiceField(
        label=_("What it does there"),
        initial=Level.PERFORMER,
        choices=[
            (Level.PERFORMER, _("Performer: takes items and works on them")),
            (Level.DISPATCHER, _("Dispatcher: only adds items")),
            (Level.VIEWER, _("Viewer: only reads")),
        ],
    )

    field_order = ["name", "queue", "level"]

    @transaction.atomic
    def save(self, actor: Account) -> Account:
        robot = super().save(actor)
        if queue := self.cleaned_data["queue"]:
            sharing.share(actor, queue, account=robot, level=self.cleaned_data["level"])
        return robot


class GroupForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=150)
    creates_queues = creates_queues_field()
    at_provider = forms.CharField(
        label=_("Group at the sign-on provider"),
        required=False,
        help_text=_("Its name or id there. People then join and leave this group as they sign in."),
    )
    members = AccountChoices(
        Account.objects.filter(is_active=True).order_by("is_robot", "name", "username"),
        label=_("Members"),
        required=False,
    )
    ticked_before = TickedBefore()

    def __init__(self, data: Any, group: Group | None = None) -> None:
        super().__init__(data)
        self.group = group
        if group:
            self.initial = {
                "name": group.name,
                "creates_queues": accounts.is_allowed_to_create_queues(group),
                "at_provider": str(getattr(group, "at_provider", "")),
                "members": (ids := list(group.user_set.values_list("pk", flat=True))),
                "ticked_before": ids,
            }
        if not settings.SOCIALACCOUNT_PROVIDERS:
            del self.fields["at_provider"]

    def save(self, actor: Account) -> Group:
        typed = {name: value for name, value in self.cleaned_data.items() if name != "ticked_before"}
        typed["members"] = reticked(self, "members", self.group.user_set.all() if self.group else ())
        return groups.save_group(actor, self.group, **typed)


class TokenForm(forms.Form):
    name = forms.CharField(
        label=_("Where it will be used"),
        max_length=150,
        required=False,
        help_text=_("Such as the machine's name. With one token for each, you can revoke them one by one."),
    )
    expires_at = LocalTimeField(label=_("Expires"), required=False, help_text=_("Leave empty for never."))


class RotationForm(forms.Form):
    overlap_seconds = SecondsField(
        label=_("The old token works for another"),
        initial=86_400,
        help_text=_("Time to put the new one in place, up to 30 days. Give 0 if the old one has leaked."),
    )


class DeactivationForm(forms.Form):
    def __init__(self, data: Any, actor: Account, leaving: Account, needs_heir: bool) -> None:
        super().__init__(data)
        if needs_heir:
            others = Account.objects.filter(is_active=True, is_robot=False).exclude(pk=leaving.pk)
            self.fields["heir"] = AccountChoice(
                others.order_by("name", "username"), label=_("New owner"), initial=actor, empty_label=None
            )


class EnvironmentForm(forms.Form):
    name = forms.CharField(
        label=_("Name"),
        help_text=_("Such as test or finance. Robots send it, so it cannot be changed later."),
    )


class ProfileForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=150, required=False)
    timezone = TimeZoneField()
