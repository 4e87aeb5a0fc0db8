import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("lifecycle", "0005_edges"),
    ]

    operations = [
        migrations.CreateModel(
            name="Artifact",
            fields=[
                (
                    "node",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="artifact",
                        serialize=False,
                        to="lifecycle.node",
                    ),
                ),
                ("inherits", models.BooleanField(default=True)),
                ("published_key_id", models.UUIDField(null=True)),
                ("link_digest", models.BinaryField(null=True, unique=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Capture",
            fields=[
                ("key_id", models.UUIDField(primary_key=True, serialize=False)),
                ("conversation_id", models.UUIDField()),
                ("number", models.IntegerField()),
                ("pruned", models.BooleanField(default=False)),
                ("spare", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Marks",
            fields=[
                ("key_id", models.UUIDField(primary_key=True, serialize=False)),
                ("generation", models.BigIntegerField()),
                (
                    "prints",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), size=None
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Piece",
            fields=[
                ("key_id", models.UUIDField(primary_key=True, serialize=False)),
                ("person_id", models.UUIDField(null=True)),
                ("space_id", models.UUIDField()),
                ("agent_id", models.UUIDField(null=True)),
                ("role", models.CharField(max_length=24)),
                ("number", models.IntegerField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("active", "Active"),
                            ("quarantined", "Quarantined"),
                            ("amended", "Amended"),
                            ("superseded", "Superseded"),
                            ("draft", "Draft"),
                            ("candidate", "Candidate"),
                            ("verified", "Verified"),
                            ("rejected", "Rejected"),
                        ],
                        max_length=16,
                    ),
                ),
                ("created_at", models.DateTimeField()),
                ("past_since", models.DateTimeField(null=True)),
                ("due_at", models.DateTimeField(null=True)),
                ("expires_at", models.DateTimeField(null=True)),
                ("hidden", models.BooleanField(db_default=False, default=False)),
                (
                    "lost",
                    models.CharField(
                        choices=[("", "None"), ("some", "Some"), ("all", "All")],
                        db_default="",
                        default="",
                        max_length=4,
                    ),
                ),
                ("votes", models.IntegerField(db_default=0, default=0)),
                ("size", models.BigIntegerField()),
                ("body", models.BinaryField()),
                ("features", models.BinaryField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Provenance",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key_id", models.UUIDField()),
                ("at", models.DateTimeField()),
                (
                    "event",
                    models.CharField(
                        choices=[
                            ("observed", "Observed"),
                            ("amended", "Amended"),
                            ("reaffirmed", "Reaffirmed"),
                            ("repeated", "Repeated"),
                            ("quarantined", "Quarantined"),
                            ("released", "Released"),
                            ("rejected", "Rejected"),
                            ("near_duplicate", "Near Duplicate"),
                            ("possible_conflict", "Possible Conflict"),
                            ("conflict", "Conflict"),
                            ("supersedes", "Supersedes"),
                            ("superseded", "Superseded"),
                            ("feedback", "Feedback"),
                            ("kept", "Kept"),
                            ("forgotten", "Forgotten"),
                            ("reviewed", "Reviewed"),
                            ("promoted", "Promoted"),
                        ],
                        max_length=24,
                    ),
                ),
                ("status", models.CharField(max_length=16)),
                ("role", models.CharField(max_length=16)),
                ("actor_id", models.UUIDField(null=True)),
                ("other_id", models.UUIDField(null=True)),
                ("detail", models.BinaryField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Share",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="SpaceShare",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AlterModelOptions(
            name="node",
            options={
                "permissions": [
                    ("as_viewer", "Is its viewer"),
                    ("as_commenter", "Is its commenter"),
                    ("as_editor", "Is its editor"),
                ]
            },
        ),
        migrations.AlterModelOptions(
            name="space",
            options={
                "permissions": [
                    ("as_viewer", "Is viewer of its artifacts"),
                    ("as_commenter", "Is commenter of its artifacts"),
                    ("as_editor", "Is editor of its artifacts"),
                ]
            },
        ),
        migrations.AddField(
            model_name="node",
            name="versions",
            field=models.IntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="tenant",
            name="screening",
            field=models.JSONField(default=dict),
        ),
        migrations.AlterField(
            model_name="node",
            name="kind",
            field=models.CharField(
                choices=[
                    ("conversation", "Conversation"),
                    ("memory", "Memory"),
                    ("document", "Document"),
                    ("file", "File"),
                    ("artifact", "Artifact"),
                    ("checkpoint", "Checkpoint"),
                    ("export", "Export"),
                ],
                max_length=16,
            ),
        ),
        migrations.AddIndex(
            model_name="node",
            index=models.Index(
                condition=models.Q(("kind", "conversation"), _negated=True),
                fields=["tenant", "kind", "last_activity"],
                name="node_pieced",
            ),
        ),
        migrations.AddField(
            model_name="artifact",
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
            model_name="capture",
            name="node",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="lifecycle.node",
            ),
        ),
        migrations.AddField(
            model_name="capture",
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
            model_name="marks",
            name="node",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="lifecycle.node",
            ),
        ),
        migrations.AddField(
            model_name="marks",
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
            model_name="piece",
            name="node",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="lifecycle.node",
            ),
        ),
        migrations.AddField(
            model_name="piece",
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
            model_name="provenance",
            name="node",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="lifecycle.node",
            ),
        ),
        migrations.AddField(
            model_name="provenance",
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
            model_name="share",
            name="content_object",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="shares",
                to="lifecycle.node",
            ),
        ),
        migrations.AddField(
            model_name="share",
            name="permission",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, to="auth.permission"
            ),
        ),
        migrations.AddField(
            model_name="share",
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
            model_name="share",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="spaceshare",
            name="content_object",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="shares",
                to="lifecycle.space",
            ),
        ),
        migrations.AddField(
            model_name="spaceshare",
            name="permission",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, to="auth.permission"
            ),
        ),
        migrations.AddField(
            model_name="spaceshare",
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
            model_name="spaceshare",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddIndex(
            model_name="capture",
            index=models.Index(fields=["node"], name="capture_node"),
        ),
        migrations.AddIndex(
            model_name="capture",
            index=models.Index(fields=["conversation_id", "number"], name="capture_series"),
        ),
        migrations.AddIndex(
            model_name="capture",
            index=models.Index(
                condition=models.Q(("spare", True)), fields=["tenant"], name="capture_spare"
            ),
        ),
        migrations.AddIndex(
            model_name="marks",
            index=django.contrib.postgres.indexes.GinIndex(
                fastupdate=False, fields=["prints"], name="marks_prints"
            ),
        ),
        migrations.AddIndex(
            model_name="marks",
            index=models.Index(fields=["node"], name="marks_node"),
        ),
        migrations.AddIndex(
            model_name="marks",
            index=models.Index(fields=["tenant", "generation"], name="marks_generation"),
        ),
        migrations.AddIndex(
            model_name="piece",
            index=models.Index(fields=["node"], name="piece_node"),
        ),
        migrations.AddIndex(
            model_name="piece",
            index=models.Index(fields=["person_id"], name="piece_person"),
        ),
        migrations.AddIndex(
            model_name="piece",
            index=models.Index(fields=["agent_id"], name="piece_agent"),
        ),
        migrations.AddIndex(
            model_name="piece",
            index=models.Index(fields=["space_id"], name="piece_space"),
        ),
        migrations.AddIndex(
            model_name="piece",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)),
                fields=["tenant", "due_at"],
                name="piece_due",
            ),
        ),
        migrations.AddIndex(
            model_name="piece",
            index=models.Index(
                condition=models.Q(("status", "quarantined"), ("lost", "some"), _connector="OR"),
                fields=["tenant"],
                name="piece_waiting",
            ),
        ),
        migrations.AddIndex(
            model_name="provenance",
            index=models.Index(fields=["node"], name="provenance_node"),
        ),
        migrations.AddIndex(
            model_name="provenance",
            index=models.Index(
                condition=models.Q(("other_id__isnull", False)),
                fields=["other_id"],
                name="provenance_other",
            ),
        ),
        migrations.AlterUniqueTogether(
            name="share",
            unique_together={("user", "permission", "content_object")},
        ),
        migrations.AlterUniqueTogether(
            name="spaceshare",
            unique_together={("user", "permission", "content_object")},
        ),
    ]
