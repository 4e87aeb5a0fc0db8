import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="DataKey",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("tenant_id", models.UUIDField()),
                (
                    "purpose",
                    models.CharField(
                        choices=[("node", "Node"), ("person", "Person"), ("note", "Note")],
                        max_length=8,
                    ),
                ),
                ("subject_id", models.UUIDField(db_index=True)),
                ("space_id", models.UUIDField(null=True)),
                ("agent_id", models.UUIDField(null=True)),
                ("person_id", models.UUIDField(db_index=True, null=True)),
                ("wrapped", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Fingerprint",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("tenant_id", models.UUIDField()),
                ("subject_id", models.UUIDField()),
            ],
        ),
        migrations.CreateModel(
            name="IndexKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("tenant_id", models.UUIDField(db_index=True)),
                ("wrapped", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="JournalEntry",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "tenant_id",
                        "n",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("tenant_id", models.UUIDField()),
                ("n", models.BigIntegerField()),
                ("kind", models.CharField(max_length=48)),
                ("version", models.SmallIntegerField()),
                ("at", models.DateTimeField()),
                ("trace", models.TextField()),
                ("body", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Pin",
            fields=[
                ("install_id", models.UUIDField(primary_key=True, serialize=False)),
                ("database_address", models.TextField()),
                ("ticks", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="SigningKey",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("wrapped", models.BinaryField()),
                ("created_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="TenantKey",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("wrapped_kek", models.BinaryField()),
                ("wrapped_fingerprint_key", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Tombstone",
            fields=[
                ("subject_id", models.UUIDField(primary_key=True, serialize=False)),
                ("kind", models.CharField(max_length=16)),
                ("tenant_id", models.UUIDField()),
                ("request_id", models.UUIDField(db_index=True)),
                ("cause", models.CharField(max_length=16)),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="IndexKeyDeadline",
            fields=[
                (
                    "key",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="deadline",
                        serialize=False,
                        to="keystore.indexkey",
                    ),
                ),
                ("replace_by", models.DateTimeField()),
                ("destroyed_at", models.DateTimeField(null=True)),
            ],
        ),
    ]
