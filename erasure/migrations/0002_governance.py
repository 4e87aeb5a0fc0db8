import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("erasure", "0001_initial"),
        ("lifecycle", "0003_governance"),
    ]

    operations = [
        migrations.CreateModel(
            name="Selection",
            fields=[
                (
                    "request",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="selection",
                        serialize=False,
                        to="erasure.erasurerequest",
                    ),
                ),
                ("packed_ids", models.BinaryField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="SubjectRequest",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[("access", "Access"), ("erasure", "Erasure")], max_length=16
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("completed", "Completed"),
                            ("refused", "Refused"),
                        ],
                        max_length=16,
                    ),
                ),
                ("person_id", models.UUIDField(db_index=True)),
                ("sealed_reference", models.BinaryField()),
                ("received_on", models.DateField()),
                ("due_on", models.DateField()),
                (
                    "identity_check",
                    models.CharField(
                        choices=[
                            ("signed_in", "They asked while signed in"),
                            ("contact", "They answered at an address or number on record"),
                            ("document", "They showed an identity document"),
                            ("in_person", "They are known in person"),
                            ("representative", "Their representative showed an authorisation"),
                        ],
                        default="",
                        max_length=16,
                    ),
                ),
                ("checked_by", models.UUIDField(null=True)),
                ("checked_at", models.DateTimeField(null=True)),
                ("answer_id", models.UUIDField(db_index=True, null=True)),
                ("sealed_refusal", models.BinaryField(null=True)),
                ("created_at", models.DateTimeField()),
                ("closed_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name="erasurerequest",
            name="erased_ids_sha256",
            field=models.CharField(default="", max_length=64),
        ),
        migrations.AddField(
            model_name="erasurerequest",
            name="purge_due",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="erasurerequest",
            name="requester_issued_by",
            field=models.UUIDField(null=True),
        ),
        migrations.AddField(
            model_name="erasurerequest",
            name="retained_until",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="erasurerequest",
            name="sealed_filter",
            field=models.BinaryField(null=True),
        ),
        migrations.AddField(
            model_name="erasurerequest",
            name="skip_kept",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="erasurerequest",
            name="stopped_by",
            field=models.CharField(
                choices=[
                    ("", ""),
                    ("hold", "A hold covers it"),
                    ("retention", "A label's minimum keep covers it"),
                    ("scope_grew", "More came into its scope after the preview"),
                    ("nothing_left", "Nothing was left to erase"),
                    ("store_failed", "A store could not be purged or verified"),
                ],
                default="",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="erasurerequest",
            name="unblocked",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="erasurerequest",
            name="whole_conversations",
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name="erasurerequest",
            name="cause",
            field=models.CharField(
                choices=[
                    ("request", "Request"),
                    ("policy", "Policy"),
                    ("hold", "Hold"),
                    ("quota", "Quota"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="erasurerequest",
            name="reason",
            field=models.CharField(
                choices=[
                    ("", ""),
                    ("hold", "A hold covers it"),
                    ("retention", "A label's minimum keep covers it"),
                    ("scope_grew", "More came into its scope after the preview"),
                    ("nothing_left", "Nothing was left to erase"),
                    ("store_failed", "A store could not be purged or verified"),
                ],
                default="",
                max_length=16,
            ),
        ),
        migrations.AddIndex(
            model_name="erasurerequest",
            index=models.Index(
                condition=models.Q(("purge_due", True)), fields=["tenant_id"], name="erasure_purge"
            ),
        ),
        migrations.AddField(
            model_name="selection",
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
            model_name="subjectrequest",
            name="tenant",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="lifecycle.tenant",
            ),
        ),
        migrations.AddIndex(
            model_name="subjectrequest",
            index=models.Index(fields=["tenant", "status", "due_on"], name="subject_due"),
        ),
    ]
