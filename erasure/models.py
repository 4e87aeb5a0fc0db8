from datetime import timedelta

from django.db import models

from lifecycle import clock
from lifecycle.audit.events import Cause
from lifecycle.catalog.scopes import Scope, ScopeKind
from lifecycle.fates import DataClass, Ends, Fate

# The scope of a request that policy makes: whatever's trash window had ended.
TRASH_SCOPE = "trash"
# A request that could have run this long ago, and hasn't finished, needs someone's attention.
OVERDUE_AFTER = timedelta(minutes=15)


class RequestStatus(models.TextChoices):
    PREVIEWED = "previewed", "Waiting for approval"
    APPROVED = "approved", "Pending"
    EXECUTING = "executing"
    COMPLETED = "completed"
    BLOCKED = "blocked"
    FAILED = "failed", "Failed, will be retried"
    CANCELLED = "cancelled"


class Reason(models.TextChoices):
    NONE = "", ""
    HOLD = "hold", "A hold covers it"
    SCOPE_GREW = "scope_grew", "More came into its scope after the preview"
    NOTHING_LEFT = "nothing_left", "Nothing was left to erase"
    STORE_FAILED = "store_failed", "A store could not be purged or verified"


class StoreStatus(models.TextChoices):
    PENDING = "pending"
    VERIFIED = "verified"
    FAILED = "failed"


RUNNABLE = (RequestStatus.APPROVED, RequestStatus.EXECUTING, RequestStatus.FAILED)
OPEN = (RequestStatus.PREVIEWED, *RUNNABLE)


class ErasureRequest(models.Model):
    """Holds ids and counts only, so that it can outlive its tenant."""

    fate = Fate(DataClass.AUDIT, Ends.WITH_INSTALL)

    id = models.UUIDField(primary_key=True)
    tenant_id = models.UUIDField()
    scope_kind = models.CharField(max_length=16)
    scope_id = models.UUIDField(db_index=True)
    cause = models.CharField(max_length=16, choices=Cause)
    status = models.CharField(max_length=16, choices=RequestStatus)
    reason = models.CharField(max_length=16, choices=Reason, default=Reason.NONE)
    hold_ids = models.JSONField(default=list)
    confirm_digest = models.CharField(max_length=64)
    # What the requester was shown, and what has gone so far: conversations, messages, bytes.
    previewed = models.JSONField()
    erased = models.JSONField(default=dict)

    created_at = models.DateTimeField()
    requested_by = models.UUIDField(null=True)
    requested_role = models.CharField(max_length=16)
    requested_via = models.CharField(max_length=16)
    approved_at = models.DateTimeField(null=True)
    approved_by = models.UUIDField(null=True)
    approved_role = models.CharField(max_length=16, default="")
    approved_via = models.CharField(max_length=16, default="")
    staged_at = models.DateTimeField(null=True)
    # No key is destroyed before this.
    not_before = models.DateTimeField(null=True)
    # When the last key went. Only purging, verifying and the receipt remain.
    committed_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["tenant_id", "status"], name="erasure_status"),
            models.Index(fields=["tenant_id", "created_at"], name="erasure_recent"),
        ]

    @property
    def scope(self) -> Scope | None:
        if self.scope_kind == TRASH_SCOPE:
            return None
        return Scope(ScopeKind(self.scope_kind), self.scope_id)

    @property
    def by_policy(self) -> bool:
        return self.cause == Cause.POLICY

    @property
    def is_overdue(self) -> bool:
        since = self.not_before or self.approved_at
        return self.status in RUNNABLE and since is not None and clock.now() > since + OVERDUE_AFTER


class StoreCheck(models.Model):
    """Where one request stands in one store."""

    fate = Fate(DataClass.AUDIT, Ends.WITH_INSTALL)

    pk = models.CompositePrimaryKey("request_id", "store")
    request = models.ForeignKey(
        ErasureRequest, models.PROTECT, related_name="checks", db_index=False
    )
    tenant_id = models.UUIDField()
    store = models.CharField(max_length=32)
    status = models.CharField(max_length=16, choices=StoreStatus)
    detail = models.TextField()
    checked_at = models.DateTimeField()


class Receipt(models.Model):
    fate = Fate(DataClass.AUDIT, Ends.WITH_INSTALL)

    request = models.OneToOneField(
        ErasureRequest, models.PROTECT, primary_key=True, related_name="receipt"
    )
    tenant_id = models.UUIDField()
    # The receipt and its signature, as canonical JSON.
    signed = models.TextField()
    issued_at = models.DateTimeField()
