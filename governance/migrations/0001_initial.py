import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("lifecycle", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Hold",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                (
                    "scope_kind",
                    models.CharField(
                        choices=[
                            ("conversation", "Conversation"),
                            ("person", "Person"),
                            ("agent", "Agent"),
                            ("space", "Space"),
                            ("tenant", "Tenant"),
                        ],
                        max_length=16,
                    ),
                ),
                ("scope_id", models.UUIDField(db_index=True)),
                ("sealed_reason", models.BinaryField()),
                ("created_at", models.DateTimeField()),
                ("created_by", models.UUIDField(null=True)),
                ("sealed_release_reason", models.BinaryField(null=True)),
                ("released_at", models.DateTimeField(null=True)),
                ("released_by", models.UUIDField(null=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="lifecycle.tenant",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["tenant", "released_at"], name="hold_standing")],
            },
        ),
    ]
