from datetime import datetime

from django.db import models

from lifecycle.catalog.scopes import Scope, ScopeKind
from lifecycle.fates import DataClass, Ends, Fate
from lifecycle.runs.models import Run
from lifecycle.tenants.models import TenantOwned

# The scope kind of a hold that a filter defines.
QUERY = "query"


class HoldKind(models.TextChoices):
    LEGAL = "legal"
    INCIDENT = "incident"


class Hold(TenantOwned):
    """While it stands, nothing in its scope is destroyed, whenever that came in."""

    fate = Fate(DataClass.AUDIT, Ends.WITH_TENANT)

    id = models.UUIDField(primary_key=True)
    kind = models.CharField(max_length=16, choices=HoldKind, default=HoldKind.LEGAL)
    scope_kind = models.CharField(max_length=16)
    scope_id = models.UUIDField(db_index=True)
    sealed_filter = models.BinaryField(null=True)
    # Holds of one matter share this id. Its name may say who is involved, so it is sealed.
    matter_id = models.UUIDField(null=True)
    sealed_matter = models.BinaryField(null=True)
    sealed_reason = models.BinaryField()
    created_at = models.DateTimeField()
    created_by = models.UUIDField(null=True)
    sealed_release_reason = models.BinaryField(null=True)
    released_at = models.DateTimeField(null=True)
    released_by = models.UUIDField(null=True)

    class Meta:
        indexes = [models.Index(fields=["tenant", "released_at"], name="hold_standing")]

    @property
    def scope(self) -> Scope | None:
        """None for a query hold."""
        if self.scope_kind not in ScopeKind.values:
            return None
        return Scope(ScopeKind(self.scope_kind), self.scope_id)


class HoldMatch(TenantOwned):
    """A conversation that has a standing query hold's words. Held words never go, so this lasts."""

    fate = Fate(DataClass.DERIVED, Ends.WHEN_DONE)

    pk = models.CompositePrimaryKey("hold_id", "match_id")
    hold_id = models.UUIDField()
    match_id = models.UUIDField()


class LabelRow(TenantOwned):
    """A retention label. The default one has its tenant's id, and no row until it is changed."""

    fate = Fate(DataClass.DESIRED_STATE, Ends.WITH_TENANT)

    id = models.UUIDField(primary_key=True)
    # Its name and description. They pass through the journal, which outlives the tenant.
    sealed_text = models.BinaryField(null=True)
    rules = models.JSONField()
    locked_at = models.DateTimeField(null=True)

    class Meta:
        db_table = "governance_label"


class Attachment(TenantOwned):
    """The label of a tenant, space, agent or conversation."""

    fate = Fate(DataClass.DESIRED_STATE, Ends.WITH_TENANT)

    scope_id = models.UUIDField(primary_key=True)
    scope_kind = models.CharField(max_length=16, choices=ScopeKind)
    label_id = models.UUIDField(db_index=True)
    # Whether the labels above it stop counting here.
    breaks = models.BooleanField()

    class Meta:
        indexes = [models.Index(fields=["tenant", "scope_kind"], name="attachment_kind")]


class Verdict(models.TextChoices):
    ERASE = "erase"
    EXTEND = "extend"
    RELABEL = "relabel"


class Review(TenantOwned):
    """What a steward decided about a conversation whose retention had ended, and why."""

    fate = Fate(DataClass.AUDIT, Ends.WITH_TENANT)

    id = models.UUIDField(primary_key=True)
    subject_id = models.UUIDField(db_index=True)
    verdict = models.CharField(max_length=16, choices=Verdict)
    sealed_reason = models.BinaryField()
    extended_until = models.DateTimeField(null=True)
    created_at = models.DateTimeField()
    created_by = models.UUIDField(null=True)


class NoticeKind(models.TextChoices):
    APPROVAL_NEEDED = "approval_needed", "An erasure request waits for approval"
    UNBLOCKED = "unblocked", "What blocked an erasure has ended, so it can be requested again"
    REQUEST_MADE = "request_made", "Someone has asked for all of their data to be erased"
    REQUEST_OVERDUE = "request_overdue", "A subject request is overdue"
    REVIEWS_WAITING = "reviews_waiting", "Conversations wait for a retention review"
    DOCUMENTS_WAITING = "documents_waiting", "Memories wait in quarantine or for a review"
    RECONCILER_PAUSED = "reconciler_paused", "The reconciler was paused, so nothing is erased"
    CANDIDATE_EXPIRED = "candidate_expired", "A candidate expired with no review, and was rejected"
    SENDERS_WAITING = "senders_waiting", "Senders wait to be allowed or denied"
    INCIDENT = "incident", "An incident was opened"
    SOFT_QUOTA = "soft_quota", "A soft quota was passed"
    HARD_QUOTA = "hard_quota", "A hard quota is nearly or wholly used"
    WEBHOOK_FAILING = "webhook_failing", "A webhook never took a message, and Vak has given up"


class Notice(TenantOwned):
    """Asks for someone's attention. It names a subject by id, and holds no content."""

    fate = Fate(DataClass.RECORD, Ends.BY_LABEL, "inbox")

    id = models.UUIDField(primary_key=True)
    kind = models.CharField(max_length=24, choices=NoticeKind)
    subject_id = models.UUIDField()
    # Tells one reason for a notice about a subject from a later one.
    occasion = models.CharField(max_length=64)
    created_at = models.DateTimeField()
    acked_at = models.DateTimeField(null=True)
    acked_by = models.UUIDField(null=True)

    class Meta:
        indexes = [models.Index(fields=["tenant", "created_at"], name="notice_recent")]
        constraints = [
            models.UniqueConstraint(fields=["subject_id", "kind", "occasion"], name="one_notice")
        ]


class ExportKind(models.TextChoices):
    DATA = "data"
    HOLD = "hold", "Under a hold"
    AUDIT = "audit"


class Export(TenantOwned):
    """What an export run is of. The run, this row and the bundle's node share one id."""

    fate = Fate(DataClass.RECORD, Ends.WITH_RUN)

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="export")
    kind = models.CharField(max_length=16, choices=ExportKind)
    # A scope, or "hold" and a hold's id.
    scope_kind = models.CharField(max_length=16)
    scope_id = models.UUIDField()
    # For a guest's: the agent that their link was limited to.
    within_id = models.UUIDField(null=True)
    # An audit export's range, and the kinds of record in it. No kind means every kind.
    since = models.DateTimeField(null=True)
    until = models.DateTimeField(null=True)
    record_kinds = models.JSONField(default=list)
    counts = models.JSONField(default=dict)
    # The receipt and its signature, as canonical JSON.
    signed = models.TextField(default="")

    # The bundle's, set by list_exports().
    state: str
    size: int
    expires_at: datetime | None

    @property
    def scope(self) -> Scope | None:
        """None for an export under a hold."""
        if self.kind == ExportKind.HOLD:
            return None
        return Scope(ScopeKind(self.scope_kind), self.scope_id)

    @property
    def scope_text(self) -> str:
        return str(self.scope or f"hold:{self.scope_id}")


class UsageSnapshot(TenantOwned):
    """What one place stored of one kind, as measured on one day."""

    fate = Fate(DataClass.RECORD, Ends.BY_LABEL, "ledger")

    created_at = models.DateTimeField()
    kind = models.CharField(max_length=16)
    space_id = models.UUIDField(null=True)
    agent_id = models.UUIDField(null=True)
    nodes = models.BigIntegerField()
    size = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["tenant", "created_at"], name="snapshot_recent")]


TEST_EVENT = "webhook.test"


class WebhookEvent(models.TextChoices):
    TRASHED = "node.trashed", "Something was moved to the trash"
    RESTORED = "node.restored", "Something was restored from the trash"
    FORGOTTEN = "document.forgotten", "A memory or another document was forgotten"
    HOLD_PLACED = "hold.placed", "A hold was placed"
    HOLD_RELEASED = "hold.released", "A hold was released"
    BLOCKED = "erasure.blocked", "An erasure was blocked"
    COMMITTED = "erasure.committed", "An erasure destroyed its keys: erase your own copies"
    RECEIPTED = "erasure.receipted", "An erasure's receipt was signed"
    PURGED = "tenant.purged", "The tenant was deleted"


class Webhook(TenantOwned):
    """An address of the tenant's own that is told of trash, holds and erasure."""

    fate = Fate(DataClass.SECRET, Ends.WITH_RECEIPT)

    id = models.UUIDField(primary_key=True)
    # Its URL and its signing secret.
    sealed = models.BinaryField()
    events = models.JSONField()
    # No erasure completes until it has acknowledged it.
    required = models.BooleanField()
    created_at = models.DateTimeField()
    # After a try that took long to fail, it is left alone until then.
    rests_until = models.DateTimeField(null=True)


class DeliveryStatus(models.TextChoices):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed", "Given up"


class WebhookDelivery(TenantOwned):
    """One message to one webhook. It has ids, codes and times only."""

    fate = Fate(DataClass.EPHEMERAL, Ends.BY_AGE)

    id = models.UUIDField(primary_key=True)
    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries")
    event = models.CharField(max_length=32)
    # The erasure that it tells of, if the saga sent it.
    erasure_id = models.UUIDField(null=True, db_index=True)
    body = models.TextField()
    status = models.CharField(max_length=16, choices=DeliveryStatus, default=DeliveryStatus.PENDING)
    attempts = models.IntegerField(default=0)
    # Such as "HTTP 204", or why there was no answer.
    outcome = models.TextField(default="")
    created_at = models.DateTimeField()
    tried_at = models.DateTimeField(null=True)
    next_at = models.DateTimeField(null=True)
    expire_date = models.DateTimeField(db_index=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["tenant", "next_at"],
                name="delivery_due",
                condition=models.Q(next_at__isnull=False),
            )
        ]
