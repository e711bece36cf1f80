from django.db import migrations

TRANSITIONS = [
    ("", "queued", "robot person system", "add"),
    ("", "on_hold", "robot person", "add on hold"),
    ("", "exception", "system", "the next step of a flow refuses it"),
    ("queued", "processing", "robot", "claim, or add and start"),
    ("processing", "processed", "robot", "finish"),
    ("processing", "exception", "robot", "finish"),
    ("processing", "queued", "robot", "postpone or release"),
    ("processing", "queued", "system", "automatic retry"),
    ("processing", "exception", "system", "the lease lapsed"),
    ("processing", "exception", "person", "take it from a dead robot"),
    ("exception", "queued", "system", "automatic retry of a late result"),
    ("exception", "queued", "person", "requeue or decide"),
    ("exception processed", "on_hold", "person", "hold"),
    ("processed on_hold expired", "queued", "person", "requeue"),
    ("exception", "processed", "robot", "a late result"),
    ("exception", "exception", "robot", "a late result"),
    ("queued", "expired", "system", "its expiry passed"),
    ("queued", "on_hold", "person", "hold, where the queue allows it"),
    ("queued processed exception on_hold expired", "deleted", "person", "delete"),
]


def add_fixed_rows(apps, schema_editor):
    apps.get_model("workqueues", "Environment").objects.create(name="default")
    transition = apps.get_model("workqueues", "Transition")
    transition.objects.bulk_create(
        transition(source=source, target=target, by=by, when=when)
        for sources, target, movers, when in TRANSITIONS
        for source in sources.split(" ")
        for by in movers.split()
    )


# By default a table is vacuumed when a fifth of it is dead, so claims would slow down as a queue grows.
VACUUM_EARLY = [
    f"ALTER TABLE workqueues_{table} SET (autovacuum_vacuum_scale_factor = {share},"
    f" autovacuum_vacuum_threshold = {rows}, autovacuum_vacuum_cost_delay = 0)"
    for table, share, rows in [("item", 0.02, 50_000), ("tally", 0, 5_000), ("figure", 0, 5_000)]
]
# Attempts are read by item, and old statistics plan that as well as new ones. Taking them is costly.
ANALYZE_LATE = ["ALTER TABLE workqueues_attempt SET (autovacuum_analyze_scale_factor = 1)"]
# As for item_by_queue: a claim and a finish each write the row anew, which is cheaper on its own page.
# A model cannot say this of its table or its primary key.
ROOM_FOR_VERSIONS = [
    "ALTER TABLE workqueues_item SET (fillfactor = 50)",
    "ALTER INDEX workqueues_item_pkey SET (fillfactor = 30)",
]


class Migration(migrations.Migration):
    dependencies = [("workqueues", "0001_initial")]

    operations = [
        migrations.RunPython(add_fixed_rows),
        migrations.RunSQL(VACUUM_EARLY + ANALYZE_LATE + ROOM_FOR_VERSIONS),
    ]
