from typing import Any

from django.db import models
from django.db.models import Q

from lifecycle.fates import DataClass, Ends, Fate
from lifecycle.tenants.models import LONGEST_NAME, Agent, Space, TenantOwned

LONGEST_CRON = 200


class ScheduleState(models.TextChoices):
    DRAFT = "draft"
    ENABLED = "enabled"
    PAUSED = "paused"
    DISABLED = "disabled"
    DELETED = "deleted"


class OnCrash(models.TextChoices):
    SKIP = "skip", "Leave it abandoned"
    RETRY_ONCE = "retry_once", "Try once more"


class Schedule(TenantOwned):
    """It has no content: its task is a name, which the agent's runtime knows the meaning of."""

    fate = Fate(DataClass.DESIRED_STATE, Ends.AS_NODE)

    id = models.UUIDField(primary_key=True)
    space = models.ForeignKey(Space, models.DO_NOTHING, related_name="+", db_constraint=False)
    agent = models.ForeignKey(Agent, models.DO_NOTHING, related_name="+", db_constraint=False)
    task = models.CharField(max_length=LONGEST_NAME)
    cron = models.CharField(max_length=LONGEST_CRON)
    timezone = models.CharField(max_length=64)
    # Where its runs write, if that is always the same place.
    conversation_id = models.UUIDField(null=True)
    on_crash = models.CharField(max_length=16, choices=OnCrash)
    state = models.CharField(max_length=16, choices=ScheduleState)
    # The first slot that has no decision. Null unless it is enabled or paused.
    next_slot = models.DateTimeField(null=True, db_index=True)
    created_at = models.DateTimeField()


class RunKind(models.TextChoices):
    EXPORT = "export"
    AGENT = "agent"


class RunCause(models.TextChoices):
    SCHEDULE = "schedule"
    MANUAL = "manual"
    BACKFILL = "backfill"
    RETRY = "retry"


class RunStatus(models.TextChoices):
    QUEUED = "queued"
    CLAIMED = "claimed"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"
    ABANDONED = "abandoned"
    SKIPPED = "skipped"


LEASED = (RunStatus.CLAIMED, RunStatus.RUNNING)
UNSETTLED = (RunStatus.QUEUED, *LEASED)


class Run(TenantOwned):
    """An export's has the id of its bundle, and no node of its own."""

    fate = Fate(DataClass.RECORD, Ends.AS_NODE)
    # These rows stay, however old they are.
    under_way = Q(finished_at=None)

    id = models.UUIDField(primary_key=True)
    kind = models.CharField(max_length=16, choices=RunKind)
    cause = models.CharField(
        max_length=16, choices=RunCause, default=RunCause.MANUAL, db_default=RunCause.MANUAL
    )
    status = models.CharField(max_length=16, choices=RunStatus, default=RunStatus.QUEUED)
    # Why it failed or was skipped: Vak's own words or a code, which name no content.
    error = models.TextField(default="")
    space = models.ForeignKey(
        Space, models.DO_NOTHING, related_name="+", null=True, db_constraint=False
    )
    agent = models.ForeignKey(
        Agent, models.DO_NOTHING, related_name="+", null=True, db_constraint=False, db_index=False
    )
    schedule = models.ForeignKey(
        Schedule,
        models.DO_NOTHING,
        related_name="runs",
        null=True,
        db_constraint=False,
        db_index=False,
    )
    task = models.CharField(max_length=LONGEST_NAME, default="", db_default="")
    slot = models.DateTimeField(null=True)
    # The run that it repeats.
    repeats_id = models.UUIDField(null=True)
    conversation_id = models.UUIDField(null=True)
    lease_expires_at = models.DateTimeField(null=True)
    attempts = models.IntegerField(default=0)
    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)
    created_at = models.DateTimeField()
    requested_by = models.UUIDField(null=True)
    requested_role = models.CharField(max_length=16)
    requested_via = models.CharField(max_length=16)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    spent: list[Any]  # Set by with_spending().

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["schedule", "slot", "cause"],
                name="run_once_a_slot",
                condition=~Q(cause=RunCause.MANUAL),
            )
        ]
        indexes = [
            models.Index(fields=["tenant", "created_at"], name="run_recent"),
            models.Index(fields=["agent", "created_at"], name="run_of_agent"),
            models.Index(fields=["schedule", "created_at"], name="run_of_schedule"),
            models.Index(fields=["status"], name="run_unsettled", condition=Q(finished_at=None)),
            models.Index(
                fields=["agent", "created_at"],
                name="run_queued",
                condition=Q(status=RunStatus.QUEUED),
            ),
            models.Index(
                fields=["tenant", "finished_at"],
                name="run_abandoned",
                condition=Q(status=RunStatus.ABANDONED),
            ),
            models.Index(
                fields=["conversation_id"],
                name="run_in_conversation",
                condition=Q(conversation_id__isnull=False),
            ),
        ]

    @property
    def seconds(self) -> float | None:
        if self.started_at and self.finished_at:
            return (self.finished_at - self.started_at).total_seconds()
        return None
