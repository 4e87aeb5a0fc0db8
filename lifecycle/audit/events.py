"""The closed vocabulary of the audit log. Labels are what the console shows."""

from django.db import models


class Event(models.TextChoices):
    TENANT_CREATED = "tenant.created", "Tenant created"
    SPACE_CREATED = "space.created", "Space created"
    AGENT_CREATED = "agent.created", "Agent created"
    STATE_SET = "state.set", "State changed"
    USER_ADDED = "user.added", "User added"
    USER_REMOVED = "user.removed", "User removed"
    LINK_ISSUED = "link.issued", "Sign-in link issued"
    TOKEN_CREATED = "token.created", "API token created"
    TOKEN_REVOKED = "token.revoked", "API token revoked"

    IMPORTED = "content.imported", "Conversations imported"
    READ = "content.read", "Content read"
    LISTED = "content.listed", "Titles and people listed"
    SEARCHED = "content.searched", "Content searched"
    RETRACTED = "content.retracted", "Message retracted"

    SEALED = "node.sealed", "Sealed"
    ARCHIVED = "node.archived", "Archived"
    UNARCHIVED = "node.unarchived", "Taken out of the archive"
    TRASHED = "node.trashed", "Moved to the trash"
    RESTORED = "node.restored", "Restored from the trash"
    FENCED = "node.fenced", "Hidden for erasure"
    UNFENCED = "node.unfenced", "No longer being erased"
    ERASED = "node.erased", "Erased"

    HOLD_PLACED = "hold.placed", "Hold placed"
    HOLD_RELEASED = "hold.released", "Hold released"
    RETENTION_SET = "retention.set", "Retention settings changed"

    ERASURE_REQUESTED = "erasure.requested", "Erasure requested"
    ERASURE_APPROVED = "erasure.approved", "Erasure approved"
    ERASURE_STAGED = "erasure.staged", "Erasure started"
    ERASURE_BLOCKED = "erasure.blocked", "Erasure blocked"
    ERASURE_CANCELLED = "erasure.cancelled", "Erasure cancelled"
    ERASURE_FAILED = "erasure.failed", "Erasure failed, to be retried"
    RECEIPT_ISSUED = "erasure.receipted", "Receipt signed"

    INDEX_KEY_RETIRED = "index_key.retired", "Search index key due for replacement"
    INDEX_KEY_DESTROYED = "index_key.destroyed", "Old search index key destroyed"
    RECONCILER_PAUSED = "reconciler.paused", "Reconciler paused"
    RECONCILER_RESUMED = "reconciler.resumed", "Reconciler resumed"
    RESTORE_DETECTED = "restore.detected", "Database restore detected, expiry paused"
    EXPIRY_RESUMED = "expiry.resumed", "Expiry resumed"
    DATABASE_ADOPTED = "database.adopted", "Database adopted at a new address"


class Cause(models.TextChoices):
    REQUEST = "request"
    POLICY = "policy"
    HOLD = "hold"
