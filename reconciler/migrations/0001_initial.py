import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("lifecycle", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="LastTick",
            fields=[
                (
                    "tenant",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="lifecycle.tenant",
                    ),
                ),
                ("at", models.DateTimeField()),
                ("seconds", models.FloatField()),
                ("actions", models.JSONField()),
                ("bytes_reclaimed", models.BigIntegerField()),
                ("held", models.IntegerField()),
                ("errors", models.IntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="LastVerification",
            fields=[
                (
                    "tenant",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="lifecycle.tenant",
                    ),
                ),
                ("at", models.DateTimeField()),
                ("nodes", models.BigIntegerField()),
                ("audit_records", models.BigIntegerField()),
                ("findings", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="Setback",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=24)),
                ("subject_id", models.UUIDField()),
                ("attempts", models.IntegerField()),
                ("error", models.TextField()),
                ("failed_at", models.DateTimeField()),
                ("retry_at", models.DateTimeField()),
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
                "constraints": [
                    models.UniqueConstraint(
                        fields=("tenant", "kind", "subject_id"), name="one_setback"
                    )
                ],
            },
        ),
    ]
