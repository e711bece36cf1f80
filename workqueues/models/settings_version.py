import pgtrigger
from django.db import models


class SettingsVersion(models.Model):
    """One row that changes whenever an account, token, grant or queue setting does.

    Each request reads it, so a process may remember who may do what and still see a revocation at once.
    """

    version = models.UUIDField()

    def __str__(self) -> str:
        return str(self.version)


def changes_settings_version(*updated_columns: str) -> pgtrigger.Trigger:
    """The trigger for a table whose rows are remembered between requests."""
    update = pgtrigger.UpdateOf(*updated_columns) if updated_columns else pgtrigger.Update
    return pgtrigger.Trigger(
        name="settings_version",
        when=pgtrigger.After,
        operation=pgtrigger.Insert | pgtrigger.Delete | update,
        func="""
            INSERT INTO workqueues_settingsversion VALUES (1, gen_random_uuid())
            ON CONFLICT (id) DO UPDATE SET version = excluded.version;
            RETURN NULL;
        """,
    )
