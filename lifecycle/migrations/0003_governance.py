import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("lifecycle", "0002_storage"),
    ]

    operations = [
        migrations.CreateModel(
            name="AuditAnchor",
            fields=[
                ("tenant_id", models.UUIDField(primary_key=True, serialize=False)),
                ("n", models.BigIntegerField()),
                ("link", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Binding",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("sealed", models.BinaryField()),
                ("trusted", models.BooleanField(default=False)),
                ("bound_at", models.DateTimeField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                ("person_id", models.UUIDField(primary_key=True, serialize=False)),
                ("main_id", models.UUIDField(db_index=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Quota",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("scope_kind", models.CharField(max_length=16)),
                ("scope_id", models.UUIDField()),
                (
                    "data_class",
                    models.CharField(
                        choices=[("stored", "Stored content"), ("derived", "Search index")],
                        max_length=16,
                    ),
                ),
                ("soft", models.BigIntegerField(null=True)),
                ("hard", models.BigIntegerField(null=True)),
                ("used", models.BigIntegerField(default=0)),
                ("growing", models.BooleanField(default=False)),
                ("set_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("kind", models.CharField(choices=[("export", "Export")], max_length=16)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                        ],
                        default="queued",
                        max_length=16,
                    ),
                ),
                ("error", models.TextField(default="")),
                ("attempts", models.IntegerField(default=0)),
                ("done", models.BigIntegerField(default=0)),
                ("total", models.BigIntegerField(default=0)),
                ("created_at", models.DateTimeField()),
                ("requested_by", models.UUIDField(null=True)),
                ("requested_role", models.CharField(max_length=16)),
                ("requested_via", models.CharField(max_length=16)),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.RemoveIndex(
            model_name="node",
            name="node_due",
        ),
        migrations.RemoveIndex(
            model_name="node",
            name="node_erasure",
        ),
        migrations.AddField(
            model_name="agent",
            name="erasure_id",
            field=models.UUIDField(null=True),
        ),
        migrations.AddField(
            model_name="node",
            name="expire_days",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="node",
            name="extended_until",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="node",
            name="imported",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="node",
            name="on_expiry",
            field=models.CharField(
                choices=[("erase", "Erase"), ("archive", "Archive"), ("review", "Review")],
                default="erase",
                max_length=8,
            ),
        ),
        migrations.AddField(
            model_name="node",
            name="redactions",
            field=models.IntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="node",
            name="retain_days",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="participant",
            name="erased",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="participant",
            name="erasure_id",
            field=models.UUIDField(null=True),
        ),
        migrations.AddField(
            model_name="person",
            name="erased_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="person",
            name="erasure_id",
            field=models.UUIDField(null=True),
        ),
        migrations.AddField(
            model_name="searchentry",
            name="redactions",
            field=models.IntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="space",
            name="erasure_id",
            field=models.UUIDField(null=True),
        ),
        migrations.AddField(
            model_name="space",
            name="state",
            field=models.CharField(
                choices=[
                    ("bound", "Bound, not yet trusted"),
                    ("active", "Active"),
                    ("detached", "Detached"),
                    ("archived", "Archived"),
                    ("erased", "Erased"),
                ],
                default="active",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="tenant",
            name="disclose_holds",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="tenant",
            name="erasure_id",
            field=models.UUIDField(null=True),
        ),
        migrations.AddField(
            model_name="tenant",
            name="offboarding_days",
            field=models.PositiveIntegerField(default=30),
        ),
        migrations.AddField(
            model_name="tenant",
            name="resumes_to",
            field=models.CharField(
                choices=[
                    ("active", "Active"),
                    ("suspended", "Suspended"),
                    ("offboarding", "Offboarding"),
                    ("shredded", "Shredded"),
                ],
                default="active",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="tenant",
            name="shortened_until",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="token",
            name="issued_by",
            field=models.UUIDField(null=True),
        ),
        migrations.AlterField(
            model_name="agent",
            name="state",
            field=models.CharField(
                choices=[
                    ("active", "Active"),
                    ("paused", "Paused"),
                    ("archived", "Archived"),
                    ("revoked", "Revoked"),
                    ("erased", "Erased"),
                ],
                default="active",
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="node",
            name="kind",
            field=models.CharField(
                choices=[("conversation", "Conversation"), ("export", "Export")], max_length=16
            ),
        ),
        migrations.AlterField(
            model_name="node",
            name="space",
            field=models.ForeignKey(
                db_constraint=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="lifecycle.space",
            ),
        ),
        migrations.AlterField(
            model_name="tenant",
            name="name",
            field=models.CharField(max_length=100),
        ),
        migrations.AlterField(
            model_name="tenant",
            name="state",
            field=models.CharField(
                choices=[
                    ("active", "Active"),
                    ("suspended", "Suspended"),
                    ("offboarding", "Offboarding"),
                    ("shredded", "Shredded"),
                ],
                default="active",
                max_length=16,
            ),
        ),
        migrations.AddIndex(
            model_name="node",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)),
                fields=["tenant", "on_expiry", "due_at"],
                name="node_due",
            ),
        ),
        migrations.AddIndex(
            model_name="node",
            index=models.Index(
                condition=models.Q(
                    ("erasure_id__isnull", False), models.Q(("state", "erased"), _negated=True)
                ),
                fields=["erasure_id", "id"],
                name="node_fenced",
            ),
        ),
        migrations.AddIndex(
            model_name="participant",
            index=models.Index(
                condition=models.Q(("erasure_id__isnull", False)),
                fields=["erasure_id"],
                name="part_erasure",
            ),
        ),
        migrations.AddConstraint(
            model_name="tenant",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "shredded"), _negated=True),
                fields=("name",),
                name="tenant_name",
            ),
        ),
        migrations.AddField(
            model_name="binding",
            name="space",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="bindings",
                to="lifecycle.space",
            ),
        ),
        migrations.AddField(
            model_name="binding",
            name="tenant",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="lifecycle.tenant",
            ),
        ),
        migrations.AddField(
            model_name="link",
            name="tenant",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="lifecycle.tenant",
            ),
        ),
        migrations.AddField(
            model_name="quota",
            name="tenant",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="lifecycle.tenant",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="tenant",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="lifecycle.tenant",
            ),
        ),
        migrations.AddConstraint(
            model_name="quota",
            constraint=models.UniqueConstraint(fields=("scope_id", "data_class"), name="one_quota"),
        ),
        migrations.AddConstraint(
            model_name="quota",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("growing", False), ("used__lte", models.F("hard")), _connector="OR"
                ),
                name="within_quota",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["tenant", "created_at"], name="run_recent"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("finished_at", None)), fields=["status"], name="run_unsettled"
            ),
        ),
    ]
