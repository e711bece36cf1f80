from django.db import models
from django.db.models import Q
from django.utils.timezone import now

from .batch import Batch


class Import(models.Model):
    """The file that a batch comes from, and how it is to be read."""

    batch = models.OneToOneField(Batch, models.CASCADE, primary_key=True, related_name="source")
    file_name = models.CharField(max_length=255)
    options = models.JSONField(default=dict)
    on_error = models.CharField(max_length=10)
    dry_run = models.BooleanField()
    has_file = models.BooleanField(default=True, help_text="Only until its rows are added.")

    asked_at = models.DateTimeField(
        default=now, null=True, help_text="Empty once a worker has dealt with it."
    )
    starts = models.SmallIntegerField(default=0)
    rows_read = models.IntegerField(default=0)

    total_rows = models.IntegerField(null=True)
    read_as = models.JSONField(default=dict)
    # JSON text, as with items: it keeps the order of keys, and any character.
    columns = models.TextField(default="[]")
    preview = models.TextField(default="[]")

    class Meta:
        indexes = [models.Index("asked_at", condition=Q(asked_at__isnull=False), name="import_waiting")]

    def __str__(self) -> str:
        return self.file_name


class ImportPart(models.Model):
    """A piece of an uploaded file. In the database, any worker can reach it and it goes with its batch."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="+")
    data = models.BinaryField()

    def __str__(self) -> str:
        return f"Part {self.pk}"


class ImportRow(models.Model):
    """A row as it stood in the file. Kept one by one, so that a single row can be erased."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="+", db_constraint=False, db_index=False)
    number = models.IntegerField()
    cells = models.TextField(help_text="JSON: a list for a sheet, or the entry of a JSON file.")
    refusal = models.TextField(null=True)  # noqa: DJ001 - a million nulls take no room
    reference_key = models.TextField(null=True, help_text="Of a refused row, for erasing.")  # noqa: DJ001

    class Meta:
        constraints = [models.UniqueConstraint(fields=["batch", "number"], name="import_row_once")]
        indexes = [
            models.Index("batch", "number", condition=Q(refusal__isnull=False), name="import_row_refused"),
            models.Index(
                "reference_key", condition=Q(reference_key__isnull=False), name="import_row_reference"
            ),
        ]

    def __str__(self) -> str:
        return f"Row {self.number}"
