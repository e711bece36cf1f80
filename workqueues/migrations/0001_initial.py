import django.contrib.postgres.fields
import django.contrib.postgres.functions
import django.contrib.postgres.indexes
import django.core.serializers.json
import django.core.validators
import django.db.models.deletion
import django.db.models.functions.comparison
import django.db.models.functions.datetime
import django.db.models.functions.text
import django.utils.timezone
import pgtrigger.compiler
import pgtrigger.migrations
import uuid
import workqueues.models.attachment
import workqueues.models.encryption
import workqueues.models.item_content
import workqueues.models.queue
import workqueues.models.transition
import workqueues.models.webhook
from django.conf import settings
from django.contrib.postgres.operations import TrigramExtension
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('auth', '0012_alter_user_first_name_max_length'),
        ('django_celery_beat', '0019_alter_periodictasks_options'),
    ]

    operations = [
        TrigramExtension(),
        migrations.RunSQL(
            "CREATE TYPE workqueues_status AS ENUM"
            " ('queued', 'processing', 'processed', 'exception', 'on_hold', 'expired', 'deleted')"
        ),
        migrations.CreateModel(
            name='ArchiveState',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('tried_at', models.DateTimeField()),
                ('next_at', models.DateTimeField()),
                ('failing_since', models.DateTimeField(null=True)),
                ('error', models.TextField(default='')),
            ],
        ),
        migrations.CreateModel(
            name='AuditEntry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('actor', models.CharField(blank=True, help_text='Empty for the command line.', max_length=254)),
                ('action', models.CharField(max_length=50)),
                ('subject', models.TextField(blank=True)),
                ('queue_id', models.BigIntegerField(db_index=True, null=True)),
                ('queue_name', models.TextField(blank=True)),
                ('data', models.JSONField(default=dict, encoder=django.core.serializers.json.DjangoJSONEncoder)),
            ],
            options={
                'verbose_name_plural': 'audit entries',
            },
        ),
        migrations.CreateModel(
            name='Batch',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('state', models.CharField(choices=[('importing', 'Importing'), ('rejected', 'Rejected'), ('checked', 'Checked'), ('open', 'Open'), ('finished', 'Finished')], default='open', max_length=9)),
                ('rows', models.IntegerField(default=0)),
                ('added', models.IntegerField(default=0)),
                ('skipped', models.IntegerField(default=0)),
                ('errors', models.JSONField(blank=True, default=list)),
                ('first_item_id', models.BigIntegerField(default=0)),
                ('last_item_id', models.BigIntegerField(default=0)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('finished_at', models.DateTimeField(blank=True, null=True)),
            ],
            options={
                'verbose_name_plural': 'batches',
            },
        ),
        migrations.CreateModel(
            name='Breaker',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('failures', models.IntegerField(default=0)),
                ('opened_at', models.DateTimeField(null=True)),
                ('probe_at', models.DateTimeField(null=True)),
                ('failed_probes', models.IntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name='Cause',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.TextField()),
                ('exception_type', models.TextField(choices=[('business', 'Business'), ('application', 'IT / application'), ('generic', 'Generic'), ('abandoned', 'Abandoned')])),
                ('pattern', models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name='Delivery',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.UUIDField(db_default=django.contrib.postgres.functions.RandomUUID(), default=uuid.uuid4, editable=False)),
                ('type', models.TextField()),
                ('item_id', models.BigIntegerField(null=True)),
                ('data', models.JSONField(encoder=django.core.serializers.json.DjangoJSONEncoder, null=True)),
                ('created_at', models.DateTimeField()),
                ('state', models.TextField(choices=[('pending', 'Waiting'), ('delivered', 'Delivered'), ('failed', 'Given up')], db_default='pending')),
                ('queued_at', models.DateTimeField(help_text='When it happened, or was last asked for again.')),
                ('due_at', models.DateTimeField()),
                ('tries', models.IntegerField(db_default=0)),
                ('tried_at', models.DateTimeField(null=True)),
                ('http_status', models.SmallIntegerField(null=True)),
                ('error', models.TextField(db_default='')),
            ],
            options={
                'verbose_name_plural': 'deliveries',
            },
        ),
        migrations.CreateModel(
            name='Environment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, validators=[django.core.validators.RegexValidator('[/\\x00-\\x1f\\x7f]|^\\.\\.?$', 'It cannot hold a slash or a control character, or be only dots.', inverse_match=True)])),
                ('key', models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
            ],
        ),
        migrations.CreateModel(
            name='Event',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.TextField(choices=[('edited', 'Edited'), ('requeued', 'Requeued'), ('held', 'Put on hold'), ('resolved', 'Handled by hand'), ('decided', 'Decided'), ('assigned', 'Assigned'), ('commented', 'Commented'), ('deleted', 'Deleted'), ('abandoned', 'Abandoned'), ('expired', 'Expired'), ('late_result', 'Result came too late'), ('attached', 'File attached'), ('detached', 'File removed'), ('erased', 'Erased')])),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('comment', models.TextField(db_default='')),
                ('data', models.TextField(db_default='{}', help_text='A JSON object. An edit has `before` and `after`.')),
            ],
        ),
        migrations.CreateModel(
            name='Figure',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('hour', models.DateTimeField()),
                ('kind', models.TextField(help_text="`added`, `expired`, or an attempt's outcome.")),
                ('exception_type', models.TextField(choices=[('business', 'Business'), ('application', 'IT / application'), ('generic', 'Generic'), ('abandoned', 'Abandoned')], db_default='')),
                ('cause', models.TextField(db_default='')),
                ('count', models.BigIntegerField()),
                ('handling_seconds', models.FloatField(db_default=0)),
                ('waiting_seconds', models.FloatField(db_default=0)),
                ('sla_met', models.BigIntegerField(db_default=0)),
                ('sla_missed', models.BigIntegerField(db_default=0)),
                ('daily', models.BooleanField(db_default=False, help_text='It stands for a whole day of UTC, at its noon.')),
                ('folded', models.BooleanField(db_default=False)),
            ],
        ),
        migrations.CreateModel(
            name='Flow',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=256, validators=[django.core.validators.RegexValidator('[/\\x00-\\x1f\\x7f]|^\\.\\.?$', 'It cannot hold a slash or a control character, or be only dots.', inverse_match=True)])),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
            ],
        ),
        migrations.CreateModel(
            name='FlowStep',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('position', models.PositiveSmallIntegerField()),
            ],
            options={
                'ordering': ['position'],
            },
        ),
        migrations.CreateModel(
            name='Grant',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('level', models.CharField(choices=[('viewer', 'Viewer'), ('dispatcher', 'Dispatcher'), ('performer', 'Performer'), ('reviewer', 'Reviewer'), ('owner', 'Owner')], max_length=10)),
                ('expires_at', models.DateTimeField(blank=True, null=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
            ],
        ),
        migrations.CreateModel(
            name='ImportPart',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('data', models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name='ImportRow',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.IntegerField()),
                ('cells', models.TextField(help_text='JSON: a list for a sheet, or the entry of a JSON file.')),
                ('refusal', models.TextField(null=True)),
                ('reference_key', models.TextField(help_text='Of a refused row, for erasing.', null=True)),
            ],
        ),
        migrations.CreateModel(
            name='InstallationMark',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('encrypted', models.TextField(editable=False, help_text='Only the right secret key can read it.')),
                ('file_name', models.TextField(default='', editable=False, help_text='Only the right storage has it.')),
            ],
        ),
        migrations.CreateModel(
            name='Job',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('process', models.CharField(max_length=100)),
                ('source', models.CharField(choices=[('trigger', 'Trigger'), ('schedule', 'Schedule')], max_length=8)),
                ('status', models.CharField(choices=[('pending', 'Pending'), ('running', 'Running'), ('succeeded', 'Succeeded'), ('failed', 'Failed'), ('stopped', 'Stopped')], default='pending', max_length=9)),
                ('stop_requested', models.BooleanField(default=False)),
                ('took_item', models.BooleanField(default=False)),
                ('detail', models.TextField(blank=True)),
                ('claim_key', models.TextField(blank=True, editable=False, help_text="The claim's Idempotency-Key.")),
                ('lease', models.UUIDField(editable=False, null=True)),
                ('lease_seconds', models.IntegerField(null=True)),
                ('lease_expires_at', models.DateTimeField(null=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('started_at', models.DateTimeField(null=True)),
                ('ended_at', models.DateTimeField(db_index=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name='Letter',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.TextField(choices=[('shared', 'A queue is shared with me'), ('assigned', 'Items are assigned to me'), ('sla', 'Items of my queues are at risk or late'), ('failures', 'Application failures repeat on one of my queues'), ('breaker', 'The breaker stops one of my queues'), ('no_robot', 'Items wait on one of my queues and no robot asks for them'), ('archive', "A queue's archive cannot be written"), ('digest', 'The daily digest is ready')])),
                ('count', models.BigIntegerField(default=0, help_text='0 when there is nothing to send.')),
                ('since', models.DateTimeField(default=django.utils.timezone.now)),
                ('due_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('sent_at', models.DateTimeField(null=True)),
                ('tries', models.IntegerField(default=0)),
                ('error', models.TextField(default='')),
            ],
        ),
        migrations.CreateModel(
            name='Membership',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
            ],
        ),
        migrations.CreateModel(
            name='MutedMail',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.TextField(choices=[('shared', 'A queue is shared with me'), ('assigned', 'Items are assigned to me'), ('sla', 'Items of my queues are at risk or late'), ('failures', 'Application failures repeat on one of my queues'), ('breaker', 'The breaker stops one of my queues'), ('no_robot', 'Items wait on one of my queues and no robot asks for them'), ('archive', "A queue's archive cannot be written"), ('digest', 'The daily digest is ready')])),
            ],
            options={
                'verbose_name_plural': 'muted mail',
            },
        ),
        migrations.CreateModel(
            name='Notice',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.TextField(choices=[('shared', 'A queue is shared with me'), ('assigned', 'Items are assigned to me'), ('sla', 'Items of my queues are at risk or late'), ('failures', 'Application failures repeat on one of my queues'), ('breaker', 'The breaker stops one of my queues'), ('no_robot', 'Items wait on one of my queues and no robot asks for them'), ('archive', "A queue's archive cannot be written"), ('digest', 'The daily digest is ready')])),
                ('count', models.BigIntegerField(default=1)),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name='ProviderGroup',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(help_text="The group's name or id, as the provider sends it.", max_length=256)),
            ],
        ),
        migrations.CreateModel(
            name='Queue',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=256, validators=[django.core.validators.RegexValidator('[/\\x00-\\x1f\\x7f]|^\\.\\.?$', 'It cannot hold a slash or a control character, or be only dots.', inverse_match=True)])),
                ('description', models.TextField(blank=True, validators=[django.core.validators.MaxLengthValidator(2000)])),
                ('key', models.CharField(default=workqueues.models.queue.new_key, max_length=256, validators=[django.core.validators.RegexValidator('[/\\x00-\\x1f\\x7f]|^\\.\\.?$', 'It cannot hold a slash or a control character, or be only dots.', inverse_match=True)])),
                ('state', models.CharField(choices=[('active', 'Active'), ('paused', 'Paused'), ('inactive', 'Inactive')], default='active', max_length=8)),
                ('schema_type', models.CharField(blank=True, choices=[('json', 'JSON Schema'), ('xsd', 'XSD')], max_length=4)),
                ('schema', models.TextField(blank=True)),
                ('unique_references', models.CharField(choices=[('ignore_case', 'Unique, ignoring letter case'), ('exact', 'Unique, exactly as written'), ('off', 'May repeat')], default='ignore_case', max_length=11)),
                ('reference_memory_days', models.IntegerField(default=730, validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(36500)])),
                ('expire_after_seconds', models.IntegerField(blank=True, null=True, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(315360000)])),
                ('max_retries', models.IntegerField(default=0, validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(50)])),
                ('retry_delay_seconds', models.IntegerField(default=0, validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(2592000)])),
                ('retry_abandoned', models.BooleanField(default=False)),
                ('lease_seconds', models.IntegerField(default=86400, validators=[django.core.validators.MinValueValidator(2), django.core.validators.MaxValueValidator(604800)])),
                ('sla_seconds', models.IntegerField(blank=True, null=True, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(7776000)])),
                ('risk_sla_seconds', models.IntegerField(blank=True, null=True, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(7776000)])),
                ('retention_days', models.IntegerField(default=30, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(180)])),
                ('retention_action', models.CharField(choices=[('delete', 'Delete'), ('archive', 'Archive')], default='delete', max_length=7)),
                ('breaker_failures', models.IntegerField(blank=True, null=True, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(10000)])),
                ('allow_hold_queued', models.BooleanField(default=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('updated_at', models.DateTimeField(auto_now=True)),
                ('deleted_at', models.DateTimeField(editable=False, null=True)),
                ('just_restored', models.BooleanField(db_default=False, default=False, editable=False, help_text='Retention and webhooks wait until a person sets its state.')),
            ],
        ),
        migrations.CreateModel(
            name='RobotVisit',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('seen_at', models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name='Schedule',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('process', models.CharField(max_length=100, validators=[django.core.validators.RegexValidator('[\\x00-\\x1f\\x7f]', 'It cannot hold a control character.', inverse_match=True)])),
                ('cron', models.CharField(max_length=200)),
                ('timezone', models.CharField(default='UTC', max_length=64)),
                ('next_run_at', models.DateTimeField(db_index=True, editable=False)),
            ],
        ),
        migrations.CreateModel(
            name='SettingsVersion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('version', models.UUIDField()),
            ],
        ),
        migrations.CreateModel(
            name='StoredAnswer',
            fields=[
                ('key', models.UUIDField(help_text='A hash of the account and its key.', primary_key=True, serialize=False)),
                ('request', models.UUIDField(help_text='A hash of the call, to notice a key that is used for another.')),
                ('answer', models.TextField()),
                ('item_id', models.BigIntegerField(help_text='The item whose values the answer holds, if any.', null=True)),
                ('queue_id', models.BigIntegerField()),
                ('created_at', models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name='SweepRun',
            fields=[
                ('name', models.CharField(max_length=200, primary_key=True, serialize=False)),
                ('ran_at', models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name='TakenReference',
            fields=[
                ('digest', models.UUIDField(primary_key=True, serialize=False)),
                ('item_id', models.BigIntegerField()),
                ('forget_at', models.DateTimeField(help_text='Set when the item is removed.', null=True)),
            ],
        ),
        migrations.CreateModel(
            name='Tally',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('batch_id', models.BigIntegerField(help_text='0 for the whole queue; below 0 for a stretch of its ids.')),
                ('stretch', models.BigIntegerField(help_text="The items' ids, divided by STRETCH_IDS.", null=True)),
                ('status', models.TextField()),
                ('ready', models.BooleanField()),
                ('sla_status', models.TextField()),
                ('exception_type', models.TextField()),
                ('cause', models.TextField(help_text='Set for open exceptions only, as is the assignee.')),
                ('count', models.BigIntegerField()),
                ('earlier_tries', models.BigIntegerField(help_text="The sum of these items' try numbers.")),
                ('folded', models.BooleanField(db_default=False)),
            ],
            options={
                'verbose_name_plural': 'tallies',
            },
        ),
        migrations.CreateModel(
            name='Token',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(blank=True, max_length=150)),
                ('digest', models.CharField(editable=False, max_length=64, unique=True)),
                ('hint', models.CharField(editable=False, help_text='How the secret begins.', max_length=12)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('expires_at', models.DateTimeField(blank=True, null=True)),
                ('revoked_at', models.DateTimeField(blank=True, null=True)),
                ('last_used_at', models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name='Transition',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('source', models.CharField(blank=True, choices=[('queued', 'Queued'), ('processing', 'Processing'), ('processed', 'Processed'), ('exception', 'Exception'), ('on_hold', 'On hold'), ('expired', 'Expired'), ('deleted', 'Deleted')], help_text='Empty for a new item.', max_length=10)),
                ('target', models.CharField(choices=[('queued', 'Queued'), ('processing', 'Processing'), ('processed', 'Processed'), ('exception', 'Exception'), ('on_hold', 'On hold'), ('expired', 'Expired'), ('deleted', 'Deleted')], max_length=10)),
                ('by', models.CharField(choices=[('robot', 'Robot'), ('person', 'Person'), ('system', 'System')], max_length=6)),
                ('when', models.CharField(max_length=100)),
            ],
        ),
        migrations.CreateModel(
            name='Trigger',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('process', models.CharField(max_length=100, validators=[django.core.validators.RegexValidator('[\\x00-\\x1f\\x7f]', 'It cannot hold a control character.', inverse_match=True)])),
                ('min_items', models.IntegerField(default=1, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(1000000000)])),
                ('items_per_job', models.IntegerField(default=100, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(1000000000)])),
                ('max_jobs', models.IntegerField(default=1, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(1000)])),
                ('recheck_minutes', models.IntegerField(default=30, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(1440)])),
                ('checked_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('check_at', models.DateTimeField(default=django.utils.timezone.now, editable=False, help_text='If nothing changes before.')),
                ('queue_updated_at', models.DateTimeField(default=django.utils.timezone.now, editable=False, help_text='As of the last check.')),
                ('fruitless_jobs', models.IntegerField(default=0, editable=False, help_text='In a row, that took no item.')),
                ('resting_until', models.DateTimeField(editable=False, null=True)),
            ],
        ),
        migrations.CreateModel(
            name='Webhook',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('url', models.CharField(max_length=2000)),
                ('events', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(choices=[('item.added', 'An item was added'), ('item.processed', 'An item was processed'), ('item.exception', 'An item failed, with no retry left'), ('item.expired', 'An item expired'), ('item.at_risk', 'An item may miss its deadline'), ('item.breached', 'An item missed its deadline'), ('batch.finished', 'A batch is finished'), ('job.requested', 'A job was asked for'), ('queue.breaker_opened', 'The breaker stopped the queue'), ('queue.breaker_closed', 'The queue resumed after the breaker')]), size=None)),
                ('active', models.BooleanField(default=True, help_text='While it is off, no event is kept for it or sent.')),
                ('secret', workqueues.models.encryption.EncryptedField(default=workqueues.models.webhook.new_secret, editable=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('sender', models.UUIDField(editable=False, null=True)),
                ('next_turn_at', models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ('failures', models.IntegerField(default=0, editable=False, help_text='Since the last success.')),
                ('failing_since', models.DateTimeField(editable=False, null=True)),
            ],
        ),
        migrations.CreateModel(
            name='Account',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('password', models.CharField(max_length=128, verbose_name='password')),
                ('last_login', models.DateTimeField(blank=True, null=True, verbose_name='last login')),
                ('is_superuser', models.BooleanField(default=False, help_text='Designates that this user has all permissions without explicitly assigning them.', verbose_name='superuser status')),
                ('username', models.CharField(help_text="A person's email, or a robot's name.", max_length=254, unique=True)),
                ('name', models.CharField(blank=True, max_length=150)),
                ('email', models.EmailField(blank=True, max_length=254)),
                ('is_robot', models.BooleanField(default=False)),
                ('is_active', models.BooleanField(default=True)),
                ('timezone', models.CharField(default='UTC', max_length=64)),
                ('preferences', models.JSONField(blank=True, default=dict, editable=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('user_permissions', models.ManyToManyField(blank=True, help_text='Specific permissions for this user.', related_name='user_set', related_query_name='user', to='auth.permission', verbose_name='user permissions')),
            ],
        ),
        migrations.CreateModel(
            name='Item',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('queue', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='items', to='workqueues.queue')),
                ('try_number', models.IntegerField(db_default=0, help_text='Counts retries and requeues; never reset.')),
                ('priority', models.SmallIntegerField(choices=[(0, 'High'), (1, 'Normal'), (2, 'Low')], db_default=1)),
                ('ready', models.BooleanField(db_default=False, help_text='Queued, and not postponed.')),
                ('status', workqueues.models.transition.StatusField(choices=[('queued', 'Queued'), ('processing', 'Processing'), ('processed', 'Processed'), ('exception', 'Exception'), ('on_hold', 'On hold'), ('expired', 'Expired'), ('deleted', 'Deleted')])),
                ('batch', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='workqueues.batch')),
                ('assignee', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('sla_status', models.TextField(choices=[('ok', 'On time'), ('at_risk', 'At risk'), ('breached', 'Late')], db_default='')),
                ('exception_type', models.TextField(choices=[('business', 'Business'), ('application', 'IT / application'), ('generic', 'Generic'), ('abandoned', 'Abandoned')], db_default='')),
                ('review', models.TextField(choices=[('open', 'Open'), ('resolved', 'Handled by hand')], db_default='')),
                ('cause', models.TextField(db_default='', help_text='The same for reasons that differ only in values.')),
                ('deadline', models.DateTimeField(null=True)),
                ('closed_at', models.DateTimeField(help_text='Retention counts from here.', null=True)),
                ('not_before', models.DateTimeField(null=True)),
                ('expires_at', models.DateTimeField(null=True)),
                ('failed_at', models.DateTimeField(null=True)),
                ('risk_at', models.DateTimeField(null=True)),
                ('sla_warned', models.TextField(choices=[('ok', 'On time'), ('at_risk', 'At risk'), ('breached', 'Late')], db_default='', help_text='The last state announced.')),
                ('lease', models.TextField(editable=False, null=True)),
                ('version', models.IntegerField(db_default=1)),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('updated_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('queued_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('attempt', models.IntegerField(db_default=0)),
                ('retries', models.IntegerField(db_default=0, help_text='Automatic retries since the last requeue.')),
                ('job_id', models.BigIntegerField(help_text='The job that the robot runs as.', null=True)),
                ('started_at', models.DateTimeField(null=True)),
                ('lease_seconds', models.IntegerField(null=True)),
                ('lease_expires_at', models.DateTimeField(null=True)),
                ('progress', models.TextField(db_default='')),
                ('outcome', models.TextField(choices=[('processed', 'Processed'), ('exception', 'Exception'), ('postponed', 'Postponed'), ('released', 'Released')], db_default='')),
                ('late', models.BooleanField(db_default=False, help_text='The latest result came after its lease lapsed.')),
                ('reason', models.TextField(db_default='')),
                ('details', models.TextField(db_default='')),
                ('choices', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), null=True, size=None)),
                ('output', models.TextField(db_default='null')),
                ('analytics', models.TextField(db_default='null')),
                ('checkpoint', models.TextField(db_default='null')),
                ('decision', models.TextField(db_default='null')),
                ('robot', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Attachment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.TextField()),
                ('file', models.FileField(editable=False, upload_to=workqueues.models.attachment.random_path)),
                ('size', models.BigIntegerField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('account', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Attempt',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.IntegerField()),
                ('try_number', models.IntegerField()),
                ('lease', models.TextField(editable=False)),
                ('started_at', models.DateTimeField()),
                ('ended_at', models.DateTimeField()),
                ('ended_by', models.TextField(choices=[('robot', 'Robot'), ('person', 'Person'), ('system', 'System')])),
                ('late', models.BooleanField(db_default=False, help_text='The result came after the lease had lapsed.')),
                ('outcome', models.TextField(choices=[('processed', 'Processed'), ('exception', 'Exception'), ('postponed', 'Postponed'), ('released', 'Released')])),
                ('exception_type', models.TextField(choices=[('business', 'Business'), ('application', 'IT / application'), ('generic', 'Generic'), ('abandoned', 'Abandoned')], db_default='')),
                ('reason', models.TextField(db_default='')),
                ('details', models.TextField(db_default='')),
                ('progress', models.TextField(db_default='')),
                ('result_checksum', models.BigIntegerField(db_default=0, editable=False)),
                ('status_after', workqueues.models.transition.StatusField(choices=[('queued', 'Queued'), ('processing', 'Processing'), ('processed', 'Processed'), ('exception', 'Exception'), ('on_hold', 'On hold'), ('expired', 'Expired'), ('deleted', 'Deleted')])),
                ('robot', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='auditentry',
            trigger=pgtrigger.compiler.Trigger(name='append_only', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION 'pgtrigger: Cannot update or delete rows from % table', TG_TABLE_NAME;", hash='283cc68a4b93ec8a92c76691faa6493dff08590d', operation='UPDATE OR DELETE', pgid='pgtrigger_append_only_b73bc', table='workqueues_auditentry', when='BEFORE')),
        ),
        migrations.CreateModel(
            name='Import',
            fields=[
                ('batch', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='source', serialize=False, to='workqueues.batch')),
                ('file_name', models.CharField(max_length=255)),
                ('options', models.JSONField(default=dict)),
                ('on_error', models.CharField(max_length=10)),
                ('dry_run', models.BooleanField()),
                ('has_file', models.BooleanField(default=True, help_text='Only until its rows are added.')),
                ('asked_at', models.DateTimeField(default=django.utils.timezone.now, help_text='Empty once a worker has dealt with it.', null=True)),
                ('starts', models.SmallIntegerField(default=0)),
                ('rows_read', models.IntegerField(default=0)),
                ('total_rows', models.IntegerField(null=True)),
                ('read_as', models.JSONField(default=dict)),
                ('columns', models.TextField(default='[]')),
                ('preview', models.TextField(default='[]')),
            ],
        ),
        migrations.AddField(
            model_name='batch',
            name='account',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='batches', to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddConstraint(
            model_name='environment',
            constraint=models.UniqueConstraint(django.db.models.functions.text.Lower('name'), name='environment_name_in_any_case'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='environment',
            trigger=pgtrigger.compiler.Trigger(name='settings_version', sql=pgtrigger.compiler.UpsertTriggerSql(func='\n            INSERT INTO workqueues_settingsversion VALUES (1, gen_random_uuid())\n            ON CONFLICT (id) DO UPDATE SET version = excluded.version;\n            RETURN NULL;\n        ', hash='a71f829075273829f0818713c104f2dc57dc8d4b', operation='INSERT OR DELETE OR UPDATE', pgid='pgtrigger_settings_version_11e35', table='workqueues_environment', when='AFTER')),
        ),
        migrations.AddField(
            model_name='event',
            name='account',
            field=models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name='figure',
            name='robot',
            field=models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name='flow',
            name='environment',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='flows', to='workqueues.environment'),
        ),
        migrations.AddField(
            model_name='flowstep',
            name='flow',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='steps', to='workqueues.flow'),
        ),
        migrations.AddField(
            model_name='grant',
            name='account',
            field=models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='grants', to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name='grant',
            name='group',
            field=models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='grants', to='auth.group'),
        ),
        migrations.AddField(
            model_name='importpart',
            name='batch',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='workqueues.batch'),
        ),
        migrations.AddField(
            model_name='importrow',
            name='batch',
            field=models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='workqueues.batch'),
        ),
        migrations.CreateModel(
            name='ItemContent',
            fields=[
                ('item', models.OneToOneField(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, primary_key=True, related_name='content', serialize=False, to='workqueues.item')),
                ('reference', models.TextField()),
                ('reference_key', models.TextField(db_collation='C', help_text='The reference without letter case.')),
                ('name', models.TextField(db_default='')),
                ('input', models.TextField(db_default='null')),
                ('notes', models.TextField(db_default='')),
                ('tags', django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), db_default=[], size=None)),
                ('batch_row', models.IntegerField(help_text='Its index in a bulk add, or its row in a file.', null=True)),
                ('erased_at', models.DateTimeField(null=True)),
                ('indexed', models.BooleanField(db_default=False)),
            ],
        ),
        migrations.AddField(
            model_name='event',
            name='item',
            field=models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='events', to='workqueues.item'),
        ),
        migrations.AddField(
            model_name='attempt',
            name='item',
            field=models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='attempts', to='workqueues.item'),
        ),
        migrations.AddField(
            model_name='attachment',
            name='item',
            field=models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='attachments', to='workqueues.item'),
        ),
        migrations.AddField(
            model_name='job',
            name='agent',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name='letter',
            name='account',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='letters', to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name='membership',
            name='account',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name='membership',
            name='group',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to='auth.group'),
        ),
        migrations.AddField(
            model_name='account',
            name='groups',
            field=models.ManyToManyField(blank=True, related_name='user_set', related_query_name='user', through='workqueues.Membership', to='auth.group'),
        ),
        migrations.AddField(
            model_name='mutedmail',
            name='account',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='muted_mail', to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name='notice',
            name='account',
            field=models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name='providergroup',
            name='group',
            field=models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='at_provider', to='auth.group'),
        ),
        migrations.AddField(
            model_name='queue',
            name='environment',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='queues', to='workqueues.environment'),
        ),
        migrations.AddField(
            model_name='notice',
            name='queue',
            field=models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='workqueues.queue'),
        ),
        migrations.AddField(
            model_name='letter',
            name='queue',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='workqueues.queue'),
        ),
        migrations.AddField(
            model_name='job',
            name='queue',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='jobs', to='workqueues.queue'),
        ),
        migrations.AddField(
            model_name='grant',
            name='queue',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='grants', to='workqueues.queue'),
        ),
        migrations.AddField(
            model_name='flowstep',
            name='queue',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='steps', to='workqueues.queue'),
        ),
        migrations.AddField(
            model_name='figure',
            name='queue',
            field=models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='figures', to='workqueues.queue'),
        ),
        migrations.AddField(
            model_name='cause',
            name='queue',
            field=models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='causes', to='workqueues.queue'),
        ),
        migrations.AddField(
            model_name='breaker',
            name='queue',
            field=models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='workqueues.queue'),
        ),
        migrations.AddField(
            model_name='batch',
            name='queue',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='batches', to='workqueues.queue'),
        ),
        migrations.AddField(
            model_name='archivestate',
            name='queue',
            field=models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='workqueues.queue'),
        ),
        migrations.AddField(
            model_name='robotvisit',
            name='account',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='visits', to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name='robotvisit',
            name='queue',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='visits', to='workqueues.queue'),
        ),
        migrations.AddField(
            model_name='schedule',
            name='queue',
            field=models.ForeignKey(editable=False, on_delete=django.db.models.deletion.CASCADE, related_name='schedules', to='workqueues.queue'),
        ),
        migrations.AddField(
            model_name='schedule',
            name='task',
            field=models.OneToOneField(editable=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='queue_schedule', to='django_celery_beat.periodictask'),
        ),
        migrations.AddField(
            model_name='job',
            name='schedule',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='jobs', to='workqueues.schedule'),
        ),
        migrations.AddIndex(
            model_name='storedanswer',
            index=models.Index(models.F('item_id'), condition=models.Q(('item_id__isnull', False)), name='answer_by_item'),
        ),
        migrations.AddField(
            model_name='takenreference',
            name='queue',
            field=models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='workqueues.queue'),
        ),
        migrations.AddField(
            model_name='tally',
            name='assignee',
            field=models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddField(
            model_name='tally',
            name='queue',
            field=models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='tallies', to='workqueues.queue'),
        ),
        migrations.AddField(
            model_name='token',
            name='account',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='tokens', to=settings.AUTH_USER_MODEL),
        ),
        migrations.AddConstraint(
            model_name='transition',
            constraint=models.UniqueConstraint(models.F('source'), models.F('target'), models.F('by'), name='transition_once'),
        ),
        migrations.AddField(
            model_name='trigger',
            name='queue',
            field=models.OneToOneField(editable=False, on_delete=django.db.models.deletion.CASCADE, related_name='trigger', to='workqueues.queue'),
        ),
        migrations.AddField(
            model_name='webhook',
            name='queue',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='webhooks', to='workqueues.queue'),
        ),
        migrations.AddField(
            model_name='delivery',
            name='webhook',
            field=models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='deliveries', to='workqueues.webhook'),
        ),
        migrations.AddIndex(
            model_name='import',
            index=models.Index(models.F('asked_at'), condition=models.Q(('asked_at__isnull', False)), name='import_waiting'),
        ),
        migrations.AddConstraint(
            model_name='flow',
            constraint=models.UniqueConstraint(models.F('environment'), django.db.models.functions.text.Lower('name'), name='flow_name_in_any_case'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='flow',
            trigger=pgtrigger.compiler.Trigger(name='settings_version', sql=pgtrigger.compiler.UpsertTriggerSql(func='\n            INSERT INTO workqueues_settingsversion VALUES (1, gen_random_uuid())\n            ON CONFLICT (id) DO UPDATE SET version = excluded.version;\n            RETURN NULL;\n        ', hash='45bf165315550865163c922b6f9e32cd6b1130ce', operation='INSERT OR DELETE OR UPDATE', pgid='pgtrigger_settings_version_1153e', table='workqueues_flow', when='AFTER')),
        ),
        migrations.AddIndex(
            model_name='importrow',
            index=models.Index(models.F('batch'), models.F('number'), condition=models.Q(('refusal__isnull', False)), name='import_row_refused'),
        ),
        migrations.AddIndex(
            model_name='importrow',
            index=models.Index(models.F('reference_key'), condition=models.Q(('reference_key__isnull', False)), name='import_row_reference'),
        ),
        migrations.AddConstraint(
            model_name='importrow',
            constraint=models.UniqueConstraint(fields=('batch', 'number'), name='import_row_once'),
        ),
        migrations.AddField(
            model_name='itemcontent',
            name='previous',
            field=models.ForeignKey(db_constraint=False, db_index=False, help_text='The same work at the step before, in a flow.', null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='workqueues.item'),
        ),
        migrations.AddField(
            model_name='itemcontent',
            name='queue',
            field=models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='workqueues.queue'),
        ),
        migrations.AddIndex(
            model_name='event',
            index=models.Index(models.F('item'), name='event_by_item'),
        ),
        migrations.AddIndex(
            model_name='attempt',
            index=models.Index(models.F('item'), name='attempt_by_item'),
        ),
        migrations.AddConstraint(
            model_name='attachment',
            constraint=models.UniqueConstraint(models.F('item'), models.F('name'), name='one_attachment_per_name'),
        ),
        migrations.AddConstraint(
            model_name='membership',
            constraint=models.UniqueConstraint(models.F('account'), models.F('group'), name='membership_once'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='membership',
            trigger=pgtrigger.compiler.Trigger(name='settings_version', sql=pgtrigger.compiler.UpsertTriggerSql(func='\n            INSERT INTO workqueues_settingsversion VALUES (1, gen_random_uuid())\n            ON CONFLICT (id) DO UPDATE SET version = excluded.version;\n            RETURN NULL;\n        ', hash='0611cc4a8c47d4813c26a5bf571579144a587ea6', operation='INSERT OR DELETE OR UPDATE', pgid='pgtrigger_settings_version_6d311', table='workqueues_membership', when='AFTER')),
        ),
        migrations.AddConstraint(
            model_name='account',
            constraint=models.UniqueConstraint(django.db.models.functions.text.Lower('username'), name='account_username_in_any_case'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='account',
            trigger=pgtrigger.compiler.Trigger(name='settings_version', sql=pgtrigger.compiler.UpsertTriggerSql(func='\n            INSERT INTO workqueues_settingsversion VALUES (1, gen_random_uuid())\n            ON CONFLICT (id) DO UPDATE SET version = excluded.version;\n            RETURN NULL;\n        ', hash='767dc6a7e2fda65aedfd29911a1d413575d9e04a', operation='INSERT OR DELETE OR UPDATE OF "username", "name", "is_active", "is_superuser"', pgid='pgtrigger_settings_version_4eadd', table='workqueues_account', when='AFTER')),
        ),
        migrations.AddConstraint(
            model_name='mutedmail',
            constraint=models.UniqueConstraint(models.F('account'), models.F('kind'), name='mail_muted_once'),
        ),
        migrations.AddConstraint(
            model_name='queue',
            constraint=models.UniqueConstraint(models.F('environment'), django.db.models.functions.text.Lower('name'), condition=models.Q(('deleted_at', None)), name='queue_name_in_any_case'),
        ),
        migrations.AddConstraint(
            model_name='queue',
            constraint=models.UniqueConstraint(models.F('environment'), django.db.models.functions.text.Lower('key'), condition=models.Q(('deleted_at', None)), name='queue_key_in_any_case'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='queue',
            trigger=pgtrigger.compiler.Trigger(name='settings_version', sql=pgtrigger.compiler.UpsertTriggerSql(func='\n            INSERT INTO workqueues_settingsversion VALUES (1, gen_random_uuid())\n            ON CONFLICT (id) DO UPDATE SET version = excluded.version;\n            RETURN NULL;\n        ', hash='645e099c1c5d2a73c4f75f5e566f68844d0adf84', operation='INSERT OR DELETE OR UPDATE', pgid='pgtrigger_settings_version_37bce', table='workqueues_queue', when='AFTER')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='queue',
            trigger=pgtrigger.compiler.Trigger(name='schema_is_locked', sql=pgtrigger.compiler.UpsertTriggerSql(condition="WHEN (OLD.schema <> '' AND (OLD.schema, OLD.schema_type) <> (NEW.schema, NEW.schema_type))", func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;", hash='d70010620eba288c31ec56b6c7d26e112847742b', operation='UPDATE', pgid='pgtrigger_schema_is_locked_3f347', table='workqueues_queue', when='BEFORE')),
        ),
        migrations.AddIndex(
            model_name='letter',
            index=models.Index(models.F('due_at'), condition=models.Q(('count__gt', 0)), name='letter_due'),
        ),
        migrations.AddConstraint(
            model_name='letter',
            constraint=models.UniqueConstraint(models.F('account'), models.F('kind'), models.F('queue'), name='one_letter_per_queue'),
        ),
        migrations.AddConstraint(
            model_name='letter',
            constraint=models.UniqueConstraint(models.F('account'), models.F('kind'), condition=models.Q(('queue', None)), name='one_letter_per_kind'),
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(models.F('queue'), models.ExpressionWrapper(models.Q(('deadline', None)), models.BooleanField()), models.F('priority'), models.F('deadline'), models.F('id'), condition=models.Q(('ready', True)), name='item_claim_order'),
        ),
        migrations.AddIndex(
            model_name='item',
            index=django.contrib.postgres.indexes.BTreeIndex(models.F('queue'), models.F('id'), fillfactor=30, name='item_by_queue'),
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(models.F('status'), models.F('queue'), models.F('id'), name='item_by_status'),
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(models.F('queue'), models.F('not_before'), condition=models.Q(('ready', False), ('status', 'queued')), name='item_postponed'),
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(models.F('expires_at'), condition=models.Q(('expires_at__isnull', False), ('status', 'queued')), name='item_expiring'),
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(models.F('queue'), models.F('cause'), models.F('failed_at'), models.F('id'), condition=models.Q(('review', 'open')), name='item_open_exception'),
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(models.F('queue'), models.F('closed_at'), condition=models.Q(('closed_at__isnull', False)), name='item_closed'),
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(models.F('queue'), models.F('id'), condition=models.Q(('try_number__gt', 0)), name='item_retried'),
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(models.F('queue'), models.F('exception_type'), models.F('id'), condition=models.Q(('exception_type', ''), _negated=True), name='item_by_exception_type'),
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(models.F('assignee'), models.F('queue'), models.F('cause'), models.F('failed_at'), models.F('id'), condition=models.Q(('assignee__isnull', False)), name='item_by_assignee'),
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(models.Case(models.When(models.Q(('sla_warned', ''), ('sla_status', 'ok'), _connector='OR'), then=django.db.models.functions.comparison.Least('risk_at', 'deadline')), default='deadline'), condition=models.Q(('closed_at', None), models.Q(('sla_status', ''), _negated=True), models.Q(('sla_warned', 'breached'), _negated=True)), name='item_sla_next_change'),
        ),
        migrations.AddConstraint(
            model_name='item',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('ready', False), ('status', 'queued'), _connector='OR'), models.Q(models.Q(('status', 'processing'), _negated=True), ('lease__isnull', False), _connector='OR'), models.Q(('review', ''), ('status', 'exception'), _connector='OR')), name='item_agrees_with_its_status'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='item',
            trigger=pgtrigger.compiler.Trigger(name='arrives', sql=pgtrigger.compiler.UpsertTriggerSql(condition="WHEN (NOT (NEW.status = 'queued'))", func='\n            PERFORM FROM workqueues_transition WHERE source = \'\' AND target = NEW.status::text;\n            IF NOT FOUND THEN\n                RAISE check_violation\n                USING MESSAGE = \'An item cannot go from "\' || \'\' || \'" to "\' || NEW.status || \'"\';\n            END IF;\n            RETURN NULL;\n        ', hash='65b14beb319b641ecaed9ef5f64f1d27cda0239d', operation='INSERT', pgid='pgtrigger_arrives_ba2e2', table='workqueues_item', when='AFTER')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='item',
            trigger=pgtrigger.compiler.Trigger(name='moves', sql=pgtrigger.compiler.UpsertTriggerSql(condition="WHEN (NOT (OLD.status = NEW.status OR (OLD.status, NEW.status) IN (('queued', 'processing'), ('processing', 'processed'))))", func='\n            PERFORM FROM workqueues_transition WHERE source = OLD.status::text AND target = NEW.status::text;\n            IF NOT FOUND THEN\n                RAISE check_violation\n                USING MESSAGE = \'An item cannot go from "\' || OLD.status::text || \'" to "\' || NEW.status || \'"\';\n            END IF;\n            RETURN NULL;\n        ', hash='fc7c870021938750cf7ccf2c28564b3f4094a7ff', operation='UPDATE', pgid='pgtrigger_moves_f9c17', table='workqueues_item', when='AFTER')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='item',
            trigger=pgtrigger.compiler.Trigger(name='added', sql=pgtrigger.compiler.UpsertTriggerSql(func="\n        INSERT INTO workqueues_tally (queue_id, batch_id, stretch, status, ready, sla_status, exception_type, cause, assignee_id, count, earlier_tries)\n        SELECT queue_id, scope, stretch, status, ready, sla_status, exception_type, cause, assignee_id, count, earlier_tries\n        FROM (\n            SELECT queue_id, batch_id, stretch, status, ready, sla_status,\n                CASE WHEN status = 'exception' THEN exception_type ELSE '' END AS exception_type,\n                CASE WHEN review = 'open' THEN cause ELSE '' END AS cause,\n                CASE WHEN review = 'open' THEN assignee_id END AS assignee_id,\n                sum(change) AS count, sum(change * try_number) AS earlier_tries\n            FROM (\n        SELECT queue_id, batch_id, status, ready, sla_status, exception_type, review, cause, assignee_id,\n            id / 10000 AS stretch, try_number, 1 AS change\n        FROM new_rows\n        ) AS changed\n            GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9\n        ) AS net, unnest(array_remove(ARRAY[0, batch_id], NULL)) AS scope\n        WHERE count <> 0 OR earlier_tries <> 0;\n     RETURN NULL;", hash='db6f66a9c718a7a7337790b0a9450ec65232cc61', level='STATEMENT', operation='INSERT', pgid='pgtrigger_added_c08fc', referencing='REFERENCING NEW TABLE AS new_rows ', table='workqueues_item', when='AFTER')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='item',
            trigger=pgtrigger.compiler.Trigger(name='changed', sql=pgtrigger.compiler.UpsertTriggerSql(func="\n        INSERT INTO workqueues_tally (queue_id, batch_id, stretch, status, ready, sla_status, exception_type, cause, assignee_id, count, earlier_tries)\n        SELECT queue_id, scope, stretch, status, ready, sla_status, exception_type, cause, assignee_id, count, earlier_tries\n        FROM (\n            SELECT queue_id, batch_id, stretch, status, ready, sla_status,\n                CASE WHEN status = 'exception' THEN exception_type ELSE '' END AS exception_type,\n                CASE WHEN review = 'open' THEN cause ELSE '' END AS cause,\n                CASE WHEN review = 'open' THEN assignee_id END AS assignee_id,\n                sum(change) AS count, sum(change * try_number) AS earlier_tries\n            FROM (\n        SELECT queue_id, batch_id, status, ready, sla_status, exception_type, review, cause, assignee_id,\n            id / 10000 AS stretch, try_number, -1 AS change\n        FROM old_rows\n         UNION ALL \n        SELECT queue_id, batch_id, status, ready, sla_status, exception_type, review, cause, assignee_id,\n            id / 10000 AS stretch, try_number, 1 AS change\n        FROM new_rows\n        ) AS changed\n            GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9\n        ) AS net, unnest(array_remove(ARRAY[0, batch_id], NULL)) AS scope\n        WHERE count <> 0 OR earlier_tries <> 0;\n     RETURN NULL;", hash='28bbe6104cf31c4dcf0c6984ab7788df3dba5a49', level='STATEMENT', operation='UPDATE', pgid='pgtrigger_changed_66a6e', referencing='REFERENCING OLD TABLE AS old_rows  NEW TABLE AS new_rows ', table='workqueues_item', when='AFTER')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='item',
            trigger=pgtrigger.compiler.Trigger(name='removed', sql=pgtrigger.compiler.UpsertTriggerSql(func="\n        INSERT INTO workqueues_tally (queue_id, batch_id, stretch, status, ready, sla_status, exception_type, cause, assignee_id, count, earlier_tries)\n        SELECT queue_id, scope, stretch, status, ready, sla_status, exception_type, cause, assignee_id, count, earlier_tries\n        FROM (\n            SELECT queue_id, batch_id, stretch, status, ready, sla_status,\n                CASE WHEN status = 'exception' THEN exception_type ELSE '' END AS exception_type,\n                CASE WHEN review = 'open' THEN cause ELSE '' END AS cause,\n                CASE WHEN review = 'open' THEN assignee_id END AS assignee_id,\n                sum(change) AS count, sum(change * try_number) AS earlier_tries\n            FROM (\n        SELECT queue_id, batch_id, status, ready, sla_status, exception_type, review, cause, assignee_id,\n            id / 10000 AS stretch, try_number, -1 AS change\n        FROM old_rows\n        ) AS changed\n            GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9\n        ) AS net, unnest(array_remove(ARRAY[0, batch_id], NULL)) AS scope\n        WHERE count <> 0 OR earlier_tries <> 0;\n     RETURN NULL;", hash='4aab37a8cd9c2e9e911d78852fa97d5bf71b327d', level='STATEMENT', operation='DELETE', pgid='pgtrigger_removed_07f27', referencing='REFERENCING OLD TABLE AS old_rows ', table='workqueues_item', when='AFTER')),
        ),
        migrations.AddConstraint(
            model_name='grant',
            constraint=models.CheckConstraint(condition=models.Q(('account', None), ('group', None), _connector='XOR'), name='grant_has_one_holder'),
        ),
        migrations.AddConstraint(
            model_name='grant',
            constraint=models.UniqueConstraint(models.F('queue'), models.F('account'), name='one_grant_per_account'),
        ),
        migrations.AddConstraint(
            model_name='grant',
            constraint=models.UniqueConstraint(models.F('queue'), models.F('group'), name='one_grant_per_group'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='grant',
            trigger=pgtrigger.compiler.Trigger(name='settings_version', sql=pgtrigger.compiler.UpsertTriggerSql(func='\n            INSERT INTO workqueues_settingsversion VALUES (1, gen_random_uuid())\n            ON CONFLICT (id) DO UPDATE SET version = excluded.version;\n            RETURN NULL;\n        ', hash='28cdffb9ac09bf5894a04ceb3fda0f7c2e8ce2cc', operation='INSERT OR DELETE OR UPDATE', pgid='pgtrigger_settings_version_74b0b', table='workqueues_grant', when='AFTER')),
        ),
        migrations.AddConstraint(
            model_name='flowstep',
            constraint=models.UniqueConstraint(models.F('queue'), name='one_flow_per_queue'),
        ),
        migrations.AddConstraint(
            model_name='flowstep',
            constraint=models.UniqueConstraint(models.F('flow'), models.F('position'), name='one_step_per_position'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='flowstep',
            trigger=pgtrigger.compiler.Trigger(name='settings_version', sql=pgtrigger.compiler.UpsertTriggerSql(func='\n            INSERT INTO workqueues_settingsversion VALUES (1, gen_random_uuid())\n            ON CONFLICT (id) DO UPDATE SET version = excluded.version;\n            RETURN NULL;\n        ', hash='c853796c7af272c899b70670994d98f235de9ec4', operation='INSERT OR DELETE OR UPDATE', pgid='pgtrigger_settings_version_bfc2c', table='workqueues_flowstep', when='AFTER')),
        ),
        migrations.AddIndex(
            model_name='figure',
            index=models.Index(models.F('queue'), models.F('hour'), name='figure_by_hour'),
        ),
        migrations.AddIndex(
            model_name='figure',
            index=models.Index(models.F('queue'), models.F('hour'), condition=models.Q(('folded', False)), name='figure_to_fold'),
        ),
        migrations.AddIndex(
            model_name='figure',
            index=models.Index(models.F('daily'), models.F('hour'), condition=models.Q(('folded', True)), name='figure_by_age'),
        ),
        migrations.AddConstraint(
            model_name='cause',
            constraint=models.UniqueConstraint(models.F('queue'), models.F('key'), name='cause_once'),
        ),
        migrations.AddIndex(
            model_name='batch',
            index=models.Index(models.F('id'), condition=models.Q(('state', 'open')), name='batch_open'),
        ),
        migrations.AddIndex(
            model_name='batch',
            index=models.Index(models.F('queue'), models.F('created_at'), name='batch_by_age'),
        ),
        migrations.AddConstraint(
            model_name='robotvisit',
            constraint=models.UniqueConstraint(models.F('queue'), models.F('account'), name='one_visit_per_robot'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(models.F('queue'), models.F('id'), name='job_by_queue'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(models.F('status'), models.F('process'), models.F('queue'), condition=models.Q(('status__in', ('pending', 'running'))), name='job_live'),
        ),
        migrations.AddConstraint(
            model_name='job',
            constraint=models.UniqueConstraint(models.F('schedule'), condition=models.Q(('status__in', ('pending', 'running'))), name='one_live_job_per_schedule'),
        ),
        migrations.AddConstraint(
            model_name='job',
            constraint=models.CheckConstraint(condition=models.Q(('status__in', ('pending', 'running')), ('ended_at__isnull', False), _connector='XOR'), name='job_is_live_or_ended'),
        ),
        migrations.AddIndex(
            model_name='takenreference',
            index=models.Index(models.F('forget_at'), condition=models.Q(('forget_at__isnull', False)), name='reference_to_forget'),
        ),
        migrations.AddIndex(
            model_name='takenreference',
            index=models.Index(models.F('queue'), condition=models.Q(('forget_at__isnull', False)), name='reference_without_item'),
        ),
        migrations.AddIndex(
            model_name='tally',
            index=models.Index(models.F('queue'), models.F('batch_id'), name='tally_by_scope'),
        ),
        migrations.AddIndex(
            model_name='tally',
            index=models.Index(models.F('queue'), models.F('batch_id'), condition=models.Q(('folded', False)), name='tally_to_fold'),
        ),
        migrations.AddIndex(
            model_name='tally',
            index=models.Index(models.F('queue'), models.F('stretch'), condition=models.Q(('status', 'processing')), name='tally_in_work'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='token',
            trigger=pgtrigger.compiler.Trigger(name='settings_version', sql=pgtrigger.compiler.UpsertTriggerSql(func='\n            INSERT INTO workqueues_settingsversion VALUES (1, gen_random_uuid())\n            ON CONFLICT (id) DO UPDATE SET version = excluded.version;\n            RETURN NULL;\n        ', hash='e5ea3f9aba1c28e0c59fe991fb1f77c64b5b59b8', operation='INSERT OR DELETE OR UPDATE OF "account_id", "digest", "expires_at", "revoked_at"', pgid='pgtrigger_settings_version_585f6', table='workqueues_token', when='AFTER')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='webhook',
            trigger=pgtrigger.compiler.Trigger(name='settings_version', sql=pgtrigger.compiler.UpsertTriggerSql(func='\n            INSERT INTO workqueues_settingsversion VALUES (1, gen_random_uuid())\n            ON CONFLICT (id) DO UPDATE SET version = excluded.version;\n            RETURN NULL;\n        ', hash='9ebdddc3fc604df0ea04a24c062d0f8589018352', operation='INSERT OR DELETE OR UPDATE OF "events", "active"', pgid='pgtrigger_settings_version_1f9ef', table='workqueues_webhook', when='AFTER')),
        ),
        migrations.AddIndex(
            model_name='delivery',
            index=models.Index(models.F('webhook'), models.F('id'), name='delivery_by_webhook'),
        ),
        migrations.AddIndex(
            model_name='delivery',
            index=models.Index(models.F('webhook'), models.F('due_at'), models.F('id'), condition=models.Q(('state', 'pending')), name='delivery_due'),
        ),
        migrations.AddIndex(
            model_name='delivery',
            index=models.Index(models.F('state'), models.F('queued_at'), name='delivery_by_age'),
        ),
        migrations.AddIndex(
            model_name='itemcontent',
            index=models.Index(models.F('queue'), models.F('reference_key'), name='content_by_reference'),
        ),
        migrations.AddIndex(
            model_name='itemcontent',
            index=models.Index(models.F('queue'), models.F('item'), condition=models.Q(('indexed', False)), name='content_not_indexed'),
        ),
        migrations.AddIndex(
            model_name='itemcontent',
            index=models.Index(models.F('previous'), condition=models.Q(('previous__isnull', False)), name='content_by_previous'),
        ),
        migrations.AddIndex(
            model_name='itemcontent',
            index=django.contrib.postgres.indexes.GinIndex(django.contrib.postgres.indexes.OpClass(workqueues.models.item_content.SearchText(), 'gin_trgm_ops'), models.F('tags'), condition=models.Q(('indexed', True)), name='content_search'),
        ),
    ]
