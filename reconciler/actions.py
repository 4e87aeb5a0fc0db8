"""What a plan is made of."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, TypeVar
from uuid import UUID

from django.db import models
from django.db.models import QuerySet

from lifecycle.catalog.models import Node, NodeQuerySet
from lifecycle.tenants.models import Tenant, TenantState

# A plan lists at most this many actions of a kind. The next tick follows at once for the rest.
PER_TICK = 500

Row = TypeVar("Row")


class ActionKind(models.TextChoices):
    """In the order that a tick runs them."""

    SCRUB = "scrub", "Remove expired sessions, links and retry records"
    REMOVE_WORKDIR = "remove_workdir", "Have a runtime scrub an execution or remove an environment"
    DEAD_LETTER = "dead_letter", "Give up on a delivery"
    BLOCK = "block", "Block an erasure"
    ERASE = "erase", "Carry out an erasure"
    PRUNE = "prune", "Prune a checkpoint"
    EXPIRE = "expire", "Stage what has expired for erasure"
    EXPIRE_PIECES = "expire_pieces", "Stage old versions and leftovers for erasure"
    ARCHIVE = "archive", "Archive a conversation"
    PURGE = "purge", "Purge erased rows that have come back"
    EXPIRE_KEYLESS = "expire_keyless", "Remove an old run"
    EXPIRE_RECORDS = "expire_records", "Remove old notices, ledgers, incidents and audit records"
    TRIM = "trim", "Remove old spans and logs"
    SURVEY = "survey", "Look in S3 and ClickHouse for leftovers"
    EXPIRE_EVIDENCE = "expire_evidence", "Erase evidence events that are 30 days old"
    RELAY = "relay", "Relay evidence to ClickHouse"
    INCIDENT = "incident", "Open an incident"
    NOTIFY = "notify", "Send a notice"
    SEAL = "seal", "Seal a conversation"
    SEAL_LEDGER = "seal_ledger", "Seal past days of the ledgers"
    COLLECT = "collect", "Remove uploads that were cut off"
    ROTATE = "rotate", "Wrap keys with the tenant's new key"
    NEW_INDEX_KEY = "new_index_key", "Make a new search index key"
    INDEX = "index", "Update the search index"
    DESTROY_INDEX_KEY = "destroy_index_key", "Destroy an old search index key"
    TIER = "tier", "Move an old conversation to S3"
    EVICT = "evict", "Evict search entries that are over their quota"
    MEASURE = "measure", "Record the day's storage"
    DELIVER = "deliver", "Send a webhook its messages"


# These destroy nothing that can be read, and tell no one outside. `vak doctor --repair` runs them.
MECHANICAL = (
    ActionKind.SCRUB,
    ActionKind.PURGE,
    ActionKind.SURVEY,
    ActionKind.RELAY,
    ActionKind.SEAL,
    ActionKind.SEAL_LEDGER,
    ActionKind.COLLECT,
    ActionKind.INDEX,
    ActionKind.MEASURE,
)


class Guard(models.TextChoices):
    """Why a planned action is left alone for now."""

    HELD = "held", "A hold covers it"
    LEASED = "leased", "A live turn has it"
    GRACE = "grace", "It can still be restored"
    WAITING = "waiting", "It waits, and can still be cancelled"
    BEHIND = "behind", "Another erasure has to finish first"
    SUSPENDED = "suspended", "Nothing expires while the tenant is suspended or offboarding"
    UNAVAILABLE = "unavailable", "A hold can't be checked until S3 answers"
    BACKOFF = "backoff", "It failed, and waits to be retried"
    EXPIRY_PAUSED = "expiry_paused", "Expiry is paused after a database restore"
    PAUSED = "paused", "The reconciler is paused"


class Action(NamedTuple):
    kind: ActionKind
    # Such as "conversation", "erasure" or "tenant".
    subject_kind: str
    subject_id: UUID
    reason: str
    guard: Guard | None = None
    until: datetime | None = None
    # Live turns or the calendar make it due again, so doing it is no reason for another tick.
    recurs: bool = False


@dataclass(frozen=True)
class Observation:
    """What every rule is given."""

    tenant: Tenant
    now: datetime
    # For each kind, the subjects that failed and when to try each again.
    backing_off: dict[str, dict[UUID, datetime]] = field(default_factory=dict)

    @property
    def has_ended(self) -> bool:
        return self.tenant.state == TenantState.SHREDDED

    @property
    def expiry_guard(self) -> Guard | None:
        """What stops policy from acting on anything of this tenant's."""
        if self.tenant.expiry_paused_at:
            return Guard.EXPIRY_PAUSED
        return None if self.tenant.state == TenantState.ACTIVE else Guard.SUSPENDED

    def for_nodes(
        self, kind: ActionKind, nodes: NodeQuerySet, reason: str, guard: Guard | None = None
    ) -> list[Action]:
        rows = self.first_of(kind, nodes.values_list("kind", "id"))
        return [Action(kind, *subject, reason, guard) for subject in rows]

    def first_of(self, kind: ActionKind, nodes: QuerySet[Node, Row]) -> list[Row]:
        """Failing nodes are listed apart, so that they can't crowd the others out of a plan."""
        failing, own = self.backing_off.get(kind, {}), nodes.filter(tenant=self.tenant)
        lots = [own.exclude(pk__in=failing), own.filter(pk__in=failing)] if failing else [own]
        return [row for lot in lots for row in lot[:PER_TICK]]
