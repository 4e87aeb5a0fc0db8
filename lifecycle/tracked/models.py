from collections.abc import Mapping
from datetime import timedelta
from typing import ClassVar

from django.db import models
from django.db.models import Q

from lifecycle import clock
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.models import Node
from lifecycle.fates import DataClass, Ends, Fate
from lifecycle.tenants.models import Agent, TenantOwned

IDLE_TTL = timedelta(days=7)


class Tracked(TenantOwned):
    """The ids, times and state of a node. Its words are in a piece of that node."""

    kind: ClassVar[Kind]
    # For each state, those that it can be reached from. The first is where it starts.
    moves: ClassVar[Mapping[str, tuple[str, ...]]]
    # The states in which its retention rule counts.
    settled: ClassVar[tuple[str, ...]]
    # The relations that are read with it.
    shown_with: ClassVar[tuple[str, ...]] = ()

    node = models.OneToOneField(
        Node, models.DO_NOTHING, primary_key=True, related_name="%(class)s", db_constraint=False
    )
    conversation_id = models.UUIDField(null=True, db_index=True)
    run_id = models.UUIDField(null=True, db_index=True)
    state = models.CharField(max_length=16)
    # Why it is in that state, as a code.
    reason = models.CharField(max_length=100, default="")
    created_at = models.DateTimeField()
    changed_at = models.DateTimeField()

    class Meta:
        abstract = True
        indexes = [models.Index(fields=["tenant", "created_at"], name="%(class)s_recent")]


class ExecutionState(models.TextChoices):
    PREPARED = "prepared"
    RUNNING = "running"
    SETTLED = "settled"
    SCRUBBED = "scrubbed"


class Execution(Tracked):
    fate = Fate(DataClass.RECORD, Ends.WITH_NODE)
    kind = Kind.EXECUTION
    moves = {
        ExecutionState.PREPARED: (),
        ExecutionState.RUNNING: (ExecutionState.PREPARED,),
        ExecutionState.SETTLED: (ExecutionState.PREPARED, ExecutionState.RUNNING),
        ExecutionState.SCRUBBED: (ExecutionState.SETTLED,),
    }
    settled = (ExecutionState.SETTLED, ExecutionState.SCRUBBED)

    environment_id = models.UUIDField(null=True, db_index=True)
    exit_code = models.IntegerField(null=True)


class EnvironmentState(models.TextChoices):
    PLANNED = "planned"
    PREPARING = "preparing"
    READY = "ready"
    RUNNING = "running"
    STOPPED = "stopped"
    EXPIRED = "expired"
    REMOVED = "removed"


# Those that its runtime reports.
LIVE = tuple(EnvironmentState.values[:5])


class Environment(Tracked):
    fate = Fate(DataClass.RECORD, Ends.WITH_NODE)
    kind = Kind.ENVIRONMENT
    moves = {
        EnvironmentState.PLANNED: (),
        EnvironmentState.PREPARING: (EnvironmentState.PLANNED,),
        **dict.fromkeys(LIVE[2:], LIVE),
        EnvironmentState.EXPIRED: LIVE,
        EnvironmentState.REMOVED: (EnvironmentState.EXPIRED,),
    }
    settled = (EnvironmentState.REMOVED,)

    idle_seconds = models.IntegerField()
    # The version of an artifact that was made in it, for review.
    candidate_id = models.UUIDField(null=True)
    candidate_version = models.IntegerField(null=True)


class Workdir(TenantOwned):
    """What an execution or an environment has on its runtime's machine.

    It outlasts an erasure of that node, until the runtime has confirmed its removal.
    """

    fate = Fate(DataClass.EPHEMERAL, Ends.WITH_AGENT)

    node = models.OneToOneField(
        Node, models.DO_NOTHING, primary_key=True, related_name="workdir", db_constraint=False
    )
    kind = models.CharField(max_length=16, choices=Kind)
    space_id = models.UUIDField()
    agent = models.ForeignKey(Agent, models.DO_NOTHING, related_name="+", db_constraint=False)
    candidate_key_id = models.UUIDField(null=True)
    created_at = models.DateTimeField()
    due_at = models.DateTimeField()
    # When its runtime was told to remove it.
    ordered_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["tenant", "due_at"], name="workdir_due")]


class InboxState(models.TextChoices):
    UNREAD = "unread"
    ACKED = "acked"


class InboxEntry(Tracked):
    fate = Fate(DataClass.RECORD, Ends.WITH_NODE)
    kind = Kind.INBOX_ENTRY
    moves = {InboxState.UNREAD: (), InboxState.ACKED: (InboxState.UNREAD,)}
    settled = tuple(InboxState)


class CommitmentState(models.TextChoices):
    OPEN = "open"
    KEPT = "kept"
    BROKEN = "broken"
    CANCELLED = "cancelled"


class Commitment(Tracked):
    fate = Fate(DataClass.RECORD, Ends.WITH_NODE)
    kind = Kind.COMMITMENT
    settled = tuple(CommitmentState)[1:]
    moves = {CommitmentState.OPEN: settled, **dict.fromkeys(settled, (CommitmentState.OPEN,))}

    due_at = models.DateTimeField()

    class Meta(Tracked.Meta):
        indexes = [
            *Tracked.Meta.indexes,
            models.Index(
                fields=["tenant", "due_at"], name="commitment_open", condition=Q(state="open")
            ),
        ]

    @property
    def is_overdue(self) -> bool:
        return self.state == CommitmentState.OPEN and self.due_at < clock.now()
