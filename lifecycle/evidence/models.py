from datetime import timedelta

from django.db import models

from lifecycle.fates import DataClass, Ends, Fate
from lifecycle.tenants.models import TenantOwned

LIFETIME = timedelta(days=30)
# The one event about something that stays when that is erased.
PURGED = "purged"


class EvidenceKind(models.TextChoices):
    ACTIVITY = "activity"
    COST = "cost"
    ROUTING = "routing"
    LIFECYCLE = "lifecycle"


class EvidenceEvent(TenantOwned):
    """A row of the outbox. It stays once it is relayed, so that it can be replayed."""

    fate = Fate(DataClass.RECORD, Ends.AS_EVIDENCE)

    # The same event always has the same id, which is what keeps it from being counted twice.
    id = models.UUIDField(primary_key=True)
    kind = models.TextField(choices=EvidenceKind)
    event = models.TextField()
    occurred_at = models.DateTimeField()
    subject_kind = models.TextField()
    subject_id = models.UUIDField(db_index=True)
    space_id = models.UUIDField(null=True)
    agent_id = models.UUIDField(null=True)
    # Codes and numbers, by the name of their column in ClickHouse.
    figures = models.JSONField()
    relayed = models.BooleanField(default=False, db_default=False)

    class Meta:
        indexes = [
            models.Index(fields=["tenant", "occurred_at"], name="evidence_age"),
            models.Index(
                fields=["tenant", "occurred_at"],
                name="evidence_waiting",
                condition=models.Q(relayed=False),
            ),
        ]
