from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0002_governance"),
    ]

    operations = [
        migrations.AlterField(
            model_name="attachment",
            name="scope_kind",
            field=models.CharField(
                choices=[
                    ("conversation", "Conversation"),
                    ("memory", "Memory"),
                    ("document", "Document"),
                    ("file", "File"),
                    ("artifact", "Artifact"),
                    ("checkpoint", "Checkpoint"),
                    ("person", "Person"),
                    ("agent", "Agent"),
                    ("space", "Space"),
                    ("tenant", "Tenant"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="notice",
            name="kind",
            field=models.CharField(
                choices=[
                    ("approval_needed", "An erasure request waits for approval"),
                    (
                        "unblocked",
                        "What blocked an erasure has ended, so it can be requested again",
                    ),
                    ("request_overdue", "A subject request is overdue"),
                    ("reviews_waiting", "Conversations wait for a retention review"),
                    ("documents_waiting", "Memories wait in quarantine or for a review"),
                    ("reconciler_paused", "The reconciler was paused, so nothing is erased"),
                    ("soft_quota", "A soft quota was passed"),
                    ("hard_quota", "A hard quota is nearly or wholly used"),
                ],
                max_length=24,
            ),
        ),
    ]
