from django.db import models

from lifecycle.audit.events import Event
from lifecycle.fates import DataClass, Ends, Fate


class AuditRecord(models.Model):
    """Ids, codes and counts only, which is what lets it outlive the erasures that it records."""

    fate = Fate(DataClass.AUDIT, Ends.BY_LABEL, "audit")

    tenant_id = models.UUIDField()
    n = models.BigIntegerField()
    at = models.DateTimeField()
    role = models.TextField()
    actor_id = models.UUIDField(null=True)
    via = models.TextField()
    run_id = models.UUIDField(null=True)
    span_id = models.TextField()
    event = models.TextField()
    subject_kind = models.TextField()
    subject_id = models.UUIDField(db_index=True)
    from_state = models.TextField()
    to_state = models.TextField()
    cause = models.TextField()
    # The request or hold behind it, which holds any encrypted explanation.
    cause_id = models.UUIDField(null=True)
    space_id = models.UUIDField(null=True)
    agent_id = models.UUIDField(null=True)
    # How many things, or for a setting how many days.
    amount = models.BigIntegerField(null=True)
    link = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant_id", "n"], name="audit_order")]

    @property
    def label(self) -> str:
        return Event(self.event).label


class AuditAnchor(models.Model):
    """The last record that has expired. What is left of the chain is checked from its link."""

    fate = Fate(DataClass.AUDIT, Ends.WITH_INSTALL)

    tenant_id = models.UUIDField(primary_key=True)
    n = models.BigIntegerField()
    link = models.BinaryField()
