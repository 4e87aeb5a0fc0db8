from datetime import datetime, timedelta
from typing import NamedTuple, Self
from uuid import UUID

from django.db import models
from django.db.models import F, Func, Q
from django.db.models.expressions import Combinable

from lifecycle import clock
from lifecycle.access.actor import Actor, Permission
from lifecycle.fates import DataClass, Ends, Fate
from lifecycle.people.links import with_linked
from lifecycle.people.models import Person
from lifecycle.tenants.models import Agent, Space, TenantOwned

# A turn holds a lease on its conversation for this long. After it, the conversation is idle.
LEASE = timedelta(minutes=5)


class Kind(models.TextChoices):
    CONVERSATION = "conversation"
    EXPORT = "export"


DATA_CLASS_OF_KIND = {Kind.CONVERSATION: DataClass.RECORD, Kind.EXPORT: DataClass.OBJECT}


class Place(NamedTuple):
    """A node's ancestors. An export bundle has no space."""

    tenant_id: UUID
    space_id: UUID | None
    agent_id: UUID | None


class OnExpiry(models.TextChoices):
    ERASE = "erase"
    ARCHIVE = "archive"
    REVIEW = "review"


class State(models.TextChoices):
    """What is stored."""

    ACTIVE = "active"
    ARCHIVED = "archived"
    TRASHED = "trashed"
    ERASED = "erased"


class Status(models.TextChoices):
    """What is shown: the state, refined by time, sealing and any erasure under way."""

    OPEN = "open"
    IDLE = "idle"
    SEALED = "sealed"
    ARCHIVED = "archived"
    TRASHED = "trashed", "In the trash"
    ERASING = "erasing", "Being erased"
    ERASED = "erased"
    EXPIRED = "expired"


READABLE = (State.ACTIVE, State.ARCHIVED)
UNSEALED = Q(sealed__lt=F("length"))


def leased(now: datetime) -> Q:
    """A filter for the nodes that a live turn has."""
    return Q(last_activity__gt=now - LEASE)


def days_after(start: Combinable, days: Combinable) -> Func:
    """In SQL, a time so many days later. It is null if either is."""
    return Func(
        start,
        days,
        arg_joiner=" + interval '1 day' * ",
        template="(%(expressions)s)",
        output_field=models.DateTimeField(),
    )


def _status_rules(now: datetime) -> list[tuple[Status, Q]]:
    """The first rule that matches gives a node's status."""
    return [
        (Status.EXPIRED, Q(state=State.ERASED, expired=True)),
        (Status.ERASED, Q(state=State.ERASED)),
        (Status.ERASING, Q(erasure_id__isnull=False)),
        (Status.TRASHED, Q(state=State.TRASHED)),
        (Status.ARCHIVED, Q(state=State.ARCHIVED)),
        (Status.SEALED, Q(length__gt=0, sealed=F("length"))),
        (Status.OPEN, leased(now)),
    ]


class NodeQuerySet(models.QuerySet["Node"]):
    def visible_to(self, actor: Actor) -> Self:
        """The nodes whose existence the actor may know of, in any state."""
        nodes = self.filter(tenant_id=actor.tenant_id)
        if actor.can(Permission.OVERSEE):
            return nodes
        if actor.agent_id:
            return nodes.filter(agent_id=actor.agent_id)
        if actor.person_id:
            own = Participant.objects.filter(person_id__among=with_linked([actor.person_id]))
            return nodes.filter(pk__in=own.values("node_id"))
        return nodes.none()

    def conversations(self) -> Self:
        return self.filter(kind=Kind.CONVERSATION)

    def readable(self) -> Self:
        """Neither in the trash nor being erased."""
        return self.filter(state__in=READABLE, erasure_id=None)

    def stored(self) -> Self:
        return self.exclude(state=State.ERASED)

    def with_status(self) -> Self:
        rules = [models.When(q, then=models.Value(s)) for s, q in _status_rules(clock.now())]
        return self.annotate(status=models.Case(*rules, default=models.Value(Status.IDLE)))


class Node(TenantOwned):
    fate = Fate(DataClass.RECORD, Ends.AS_TOMBSTONE)

    id = models.UUIDField(primary_key=True)
    space = models.ForeignKey(
        Space, models.PROTECT, related_name="+", null=True, db_constraint=False
    )
    agent = models.ForeignKey(
        Agent, models.PROTECT, related_name="+", null=True, db_constraint=False
    )
    # Whose it is, when a write doesn't say.
    person = models.ForeignKey(
        Person, models.PROTECT, related_name="+", null=True, db_constraint=False, db_index=False
    )
    kind = models.CharField(max_length=16, choices=Kind)
    state = models.CharField(max_length=16, choices=State, default=State.ACTIVE)
    # The state that leaving the trash returns it to.
    restores_to = models.CharField(max_length=16, choices=State, default=State.ACTIVE)
    # The erasure that hides and fences it, or that erased it.
    erasure_id = models.UUIDField(null=True)
    # Whether that erasure is by policy, not on request.
    expired = models.BooleanField(default=False)
    revision = models.BigIntegerField(default=0)
    size = models.BigIntegerField(default=0)
    created_at = models.DateTimeField()
    last_activity = models.DateTimeField()
    # Its dates are then those of the import, and it may be any older.
    imported = models.BooleanField(default=False, db_default=False)
    trashed_at = models.DateTimeField(null=True)
    # What its labels come to, copied here so that retention is a matter of set operations. Both
    # periods count from its last activity.
    retain_days = models.IntegerField(null=True)
    expire_days = models.IntegerField(null=True)
    on_expiry = models.CharField(max_length=8, choices=OnExpiry, default=OnExpiry.ERASE)
    # When policy acts on it, after any cooling period and any extension.
    due_at = models.DateTimeField(null=True)
    extended_until = models.DateTimeField(null=True)

    # Its chain of segments: how many entries it has, how many of them are sealed, the last link.
    # These are on the node so that one UPDATE both fences an append and gives it its position.
    length = models.BigIntegerField(default=0)
    sealed = models.BigIntegerField(default=0)
    head = models.BinaryField(default=b"")
    retracted = models.IntegerField(default=0)
    index_due = models.BooleanField(default=False)
    # Goes up whenever a person's turns in it are hidden for erasure, or erased.
    redactions = models.IntegerField(default=0, db_default=0)

    objects = NodeQuerySet.as_manager()

    status: str  # Set by with_status().

    class Meta:
        indexes = [
            models.Index(fields=["tenant", "last_activity"], name="node_recent"),
            models.Index(
                fields=["tenant", "on_expiry", "due_at"],
                name="node_due",
                condition=Q(due_at__isnull=False),
            ),
            models.Index(
                fields=["tenant", "last_activity"], name="node_unsealed", condition=UNSEALED
            ),
            models.Index(fields=["tenant"], name="node_unindexed", condition=Q(index_due=True)),
            models.Index(
                fields=["erasure_id", "id"],
                name="node_fenced",
                condition=Q(erasure_id__isnull=False) & ~Q(state=State.ERASED),
            ),
        ]

    @property
    def place(self) -> Place:
        return Place(self.tenant_id, self.space_id, self.agent_id)

    @property
    def retained_until(self) -> datetime | None:
        return self.last_activity + timedelta(self.retain_days) if self.retain_days else None

    @property
    def is_readable(self) -> bool:
        return self.state in READABLE and self.erasure_id is None


class NodeOwned(TenantOwned):
    """A row that belongs to one node. The node's fence, not a constraint, keeps it honest."""

    node = models.ForeignKey(
        Node, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False
    )

    class Meta:
        abstract = True


class Participant(NodeOwned):
    """A person's part in a node, and the key that it is under. No person means unattributed."""

    fate = Fate(DataClass.RECORD, Ends.AS_TOMBSTONE)

    pk = models.CompositePrimaryKey("node_id", "key_id")
    key_id = models.UUIDField()
    person = models.ForeignKey(
        Person, models.PROTECT, related_name="+", null=True, db_constraint=False
    )
    # The erasure that hides, or has erased, this part alone.
    erasure_id = models.UUIDField(null=True)
    erased = models.BooleanField(default=False, db_default=False)

    class Meta:
        indexes = [
            models.Index(
                fields=["erasure_id"], name="part_erasure", condition=Q(erasure_id__isnull=False)
            )
        ]


class Relation(models.TextChoices):
    DERIVED_FROM = "derived_from"


class Edge(NodeOwned):
    """Says that `node` stands in `relation` to `source`."""

    fate = Fate(DataClass.RECORD, Ends.WITH_NODE)

    pk = models.CompositePrimaryKey("node_id", "source_id", "relation")
    source = models.ForeignKey(Node, models.PROTECT, related_name="+")
    relation = models.CharField(max_length=16, choices=Relation)


class Replay(TenantOwned):
    """Remembers a write for a day, so that a retry of it is answered and not repeated."""

    fate = Fate(DataClass.EPHEMERAL, Ends.BY_AGE)

    slot = models.UUIDField(primary_key=True)
    subject_id = models.UUIDField()
    # Keyed with the subject's data key, so it says nothing once the subject is erased.
    request_digest = models.BinaryField()
    nonce = models.CharField(max_length=24, default="")
    expire_date = models.DateTimeField(db_index=True)
