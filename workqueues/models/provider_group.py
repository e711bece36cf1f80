from django.contrib.auth.models import Group
from django.db import models


class ProviderGroup(models.Model):
    """Makes the sign-on provider decide which people are in a group."""

    group = models.OneToOneField(Group, models.CASCADE, related_name="at_provider")
    name = models.CharField(max_length=256, help_text="The group's name or id, as the provider sends it.")

    def __str__(self) -> str:
        return self.name
