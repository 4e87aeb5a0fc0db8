"""Schedules and runs, as the API and the CLI give them."""

from collections.abc import Iterable

from rest_framework import serializers as s

from lifecycle.access.actor import Actor
from lifecycle.jsontext import Json
from lifecycle.ledgers.spending import with_spending
from lifecycle.runs.models import OnCrash, Run, RunCause, RunKind, RunStatus, ScheduleState
from vak_project.documents.base import ConversationRef, Document
from vak_project.documents.ledgers import AmountDocument


class RunDocument(Document):
    id = s.UUIDField()
    kind = s.ChoiceField(RunKind.values)
    cause = s.ChoiceField(RunCause.values)
    status = s.ChoiceField(RunStatus.values)
    reason = s.SerializerMethodField(help_text="Why it was skipped, or failed.")
    agent = s.CharField(source="agent.name", default=None, allow_null=True)
    space = s.CharField(source="space.name", default=None, allow_null=True)
    schedule = s.UUIDField(source="schedule_id", allow_null=True)
    task = s.CharField(help_text="Empty for an export.")
    slot = s.DateTimeField(allow_null=True)
    repeats = s.UUIDField(source="repeats_id", allow_null=True)
    conversation = ConversationRef(source="conversation_id", allow_null=True)
    lease_expires_at = s.DateTimeField(allow_null=True)
    created_at = s.DateTimeField()
    started_at = s.DateTimeField(allow_null=True)
    finished_at = s.DateTimeField(allow_null=True)
    seconds = s.FloatField(allow_null=True)
    spent = AmountDocument(many=True, help_text="One for each currency.")

    @classmethod
    def of(cls, thing: Run, actor: Actor) -> Json:
        return cls.list_of([thing], actor)[0]

    @classmethod
    def list_of(cls, things: Iterable[Run], actor: Actor) -> list[Json]:
        return super().list_of(with_spending(things), actor)

    def get_reason(self, run: Run) -> str | None:
        return run.error or None


class ScheduleDocument(Document):
    """Of a `Standing`."""

    id = s.UUIDField(source="schedule.id")
    agent = s.CharField(source="schedule.agent.name")
    task = s.CharField(source="schedule.task")
    cron = s.CharField(source="schedule.cron")
    timezone = s.CharField(source="schedule.timezone")
    conversation = ConversationRef(source="schedule.conversation_id", allow_null=True)
    on_crash = s.ChoiceField(OnCrash.values, source="schedule.on_crash")
    state = s.ChoiceField(ScheduleState.values, source="schedule.state")
    next_slot = s.DateTimeField(source="schedule.next_slot", allow_null=True)
    last_decision = s.CharField(source="last_decision.status", default=None, allow_null=True)
    success_rate = s.FloatField(allow_null=True, help_text="Over 30 days, from 0 to 1.")
    skipped = s.DictField(child=s.IntegerField(), help_text="Over 30 days, by reason.")
    created_at = s.DateTimeField(source="schedule.created_at")
