import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0001_initial"),
        ("lifecycle", "0003_governance"),
    ]

    operations = [
        migrations.AddField(
            model_name="hold",
            name="kind",
            field=models.CharField(
                choices=[("legal", "Legal"), ("incident", "Incident")],
                default="legal",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="hold",
            name="matter_id",
            field=models.UUIDField(null=True),
        ),
        migrations.AddField(
            model_name="hold",
            name="sealed_filter",
            field=models.BinaryField(null=True),
        ),
        migrations.AddField(
            model_name="hold",
            name="sealed_matter",
            field=models.BinaryField(null=True),
        ),
        migrations.AlterField(
            model_name="hold",
            name="scope_kind",
            field=models.CharField(max_length=16),
        ),
        migrations.CreateModel(
            name="Export",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="export",
                        serialize=False,
                        to="lifecycle.run",
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("data", "Data"), ("hold", "Under a hold"), ("audit", "Audit")],
                        max_length=16,
                    ),
                ),
                ("scope_kind", models.CharField(max_length=16)),
                ("scope_id", models.UUIDField()),
                ("since", models.DateTimeField(null=True)),
                ("until", models.DateTimeField(null=True)),
                ("record_kinds", models.JSONField(default=list)),
                ("counts", models.JSONField(default=dict)),
                ("signed", models.TextField(default="")),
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
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="HoldMatch",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "hold_id",
                        "match_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("hold_id", models.UUIDField()),
                ("match_id", models.UUIDField()),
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
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="LabelRow",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("sealed_text", models.BinaryField(null=True)),
                ("rules", models.JSONField()),
                ("locked_at", models.DateTimeField(null=True)),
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
                "db_table": "governance_label",
            },
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("subject_id", models.UUIDField(db_index=True)),
                (
                    "verdict",
                    models.CharField(
                        choices=[("erase", "Erase"), ("extend", "Extend"), ("relabel", "Relabel")],
                        max_length=16,
                    ),
                ),
                ("sealed_reason", models.BinaryField()),
                ("extended_until", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField()),
                ("created_by", models.UUIDField(null=True)),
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
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Attachment",
            fields=[
                ("scope_id", models.UUIDField(primary_key=True, serialize=False)),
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
                ("label_id", models.UUIDField(db_index=True)),
                ("breaks", models.BooleanField()),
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
                "indexes": [models.Index(fields=["tenant", "scope_kind"], name="attachment_kind")],
            },
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("approval_needed", "An erasure request waits for approval"),
                            (
                                "unblocked",
                                "What blocked an erasure has ended, so it can be requested again",
                            ),
                            ("request_overdue", "A subject request is overdue"),
                            ("reviews_waiting", "Conversations wait for a retention review"),
                            (
                                "reconciler_paused",
                                "The reconciler was paused, so nothing is erased",
                            ),
                            ("soft_quota", "A soft quota was passed"),
                            ("hard_quota", "A hard quota is nearly or wholly used"),
                        ],
                        max_length=24,
                    ),
                ),
                ("subject_id", models.UUIDField()),
                ("occasion", models.CharField(max_length=64)),
                ("created_at", models.DateTimeField()),
                ("acked_at", models.DateTimeField(null=True)),
                ("acked_by", models.UUIDField(null=True)),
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
                "indexes": [models.Index(fields=["tenant", "created_at"], name="notice_recent")],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("subject_id", "kind", "occasion"), name="one_notice"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="UsageSnapshot",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField()),
                ("kind", models.CharField(max_length=16)),
                ("space_id", models.UUIDField(null=True)),
                ("agent_id", models.UUIDField(null=True)),
                ("nodes", models.BigIntegerField()),
                ("size", models.BigIntegerField()),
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
                "indexes": [models.Index(fields=["tenant", "created_at"], name="snapshot_recent")],
            },
        ),
    ]
