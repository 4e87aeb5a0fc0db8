import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="ErasureRequest",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("tenant_id", models.UUIDField()),
                ("scope_kind", models.CharField(max_length=16)),
                ("scope_id", models.UUIDField(db_index=True)),
                (
                    "cause",
                    models.CharField(
                        choices=[("request", "Request"), ("policy", "Policy"), ("hold", "Hold")],
                        max_length=16,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("previewed", "Waiting for approval"),
                            ("approved", "Pending"),
                            ("executing", "Executing"),
                            ("completed", "Completed"),
                            ("blocked", "Blocked"),
                            ("failed", "Failed, will be retried"),
                            ("cancelled", "Cancelled"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("", ""),
                            ("hold", "A hold covers it"),
                            ("scope_grew", "More came into its scope after the preview"),
                            ("nothing_left", "Nothing was left to erase"),
                            ("store_failed", "A store could not be purged or verified"),
                        ],
                        default="",
                        max_length=16,
                    ),
                ),
                ("hold_ids", models.JSONField(default=list)),
                ("confirm_digest", models.CharField(max_length=64)),
                ("previewed", models.JSONField()),
                ("erased", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField()),
                ("requested_by", models.UUIDField(null=True)),
                ("requested_role", models.CharField(max_length=16)),
                ("requested_via", models.CharField(max_length=16)),
                ("approved_at", models.DateTimeField(null=True)),
                ("approved_by", models.UUIDField(null=True)),
                ("approved_role", models.CharField(default="", max_length=16)),
                ("approved_via", models.CharField(default="", max_length=16)),
                ("staged_at", models.DateTimeField(null=True)),
                ("not_before", models.DateTimeField(null=True)),
                ("committed_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="StoreCheck",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "request_id",
                        "store",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("tenant_id", models.UUIDField()),
                ("store", models.CharField(max_length=32)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("verified", "Verified"),
                            ("failed", "Failed"),
                        ],
                        max_length=16,
                    ),
                ),
                ("detail", models.TextField()),
                ("checked_at", models.DateTimeField()),
                (
                    "request",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="checks",
                        to="erasure.erasurerequest",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Receipt",
            fields=[
                (
                    "request",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="receipt",
                        serialize=False,
                        to="erasure.erasurerequest",
                    ),
                ),
                ("tenant_id", models.UUIDField()),
                ("signed", models.TextField()),
                ("issued_at", models.DateTimeField()),
            ],
        ),
        migrations.AddIndex(
            model_name="erasurerequest",
            index=models.Index(fields=["tenant_id", "status"], name="erasure_status"),
        ),
        migrations.AddIndex(
            model_name="erasurerequest",
            index=models.Index(fields=["tenant_id", "created_at"], name="erasure_recent"),
        ),
    ]
