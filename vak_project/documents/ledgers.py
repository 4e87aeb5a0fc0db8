"""Ledgers, spending and incidents, as the API and the CLI give them."""

from collections.abc import Sequence

from rest_framework import serializers as s

from lifecycle.access.actor import Actor
from lifecycle.jsontext import Json
from lifecycle.ledgers.models import Ledger
from lifecycle.ledgers.spending import By, Spent
from lifecycle.tenants.models import Agent
from reconciler.models import IncidentKind, IncidentState
from vak_project.documents.base import Document


class AmountDocument(Document):
    currency = s.CharField()
    input_tokens = s.IntegerField()
    output_tokens = s.IntegerField()
    cost_micros = s.IntegerField(help_text="Millionths of the currency's unit.")


class SpentDocument(AmountDocument):
    group = s.CharField(
        source="of", allow_null=True, help_text="A day in UTC, an agent, a model or a run."
    )
    calls = s.IntegerField()


def spending_documents(by: str, rows: Sequence[Spent], actor: Actor) -> list[Json]:
    if by == By.AGENT:
        names = dict(Agent.objects.filter(tenant_id=actor.tenant_id).values_list("id", "name"))
        rows = [one._replace(of=names.get(one.of)) for one in rows]
    return SpentDocument.list_of(rows, actor)


class LedgerEntryDocument(AmountDocument):
    id = s.UUIDField()
    ledger = s.ChoiceField(Ledger.values)
    event = s.CharField()
    at = s.DateTimeField()
    agent = s.CharField(source="agent.name", default=None, allow_null=True)
    run = s.UUIDField(source="run_id", allow_null=True)
    trace = s.UUIDField(source="trace_id", format="hex", allow_null=True)
    subject = s.UUIDField(source="subject_id", allow_null=True)
    provider = s.CharField(help_text="Or a delivery's channel.")
    model = s.CharField()
    duration_ms = s.IntegerField()
    segment = s.UUIDField(
        source="segment_id", allow_null=True, help_text="Null until it is sealed."
    )


class LedgerSegmentDocument(Document):
    id = s.UUIDField()
    ledger = s.ChoiceField(Ledger.values)
    entries = s.IntegerField(source="length")
    last_at = s.DateTimeField()
    digest = s.CharField()
    sealed_at = s.DateTimeField(source="created_at")


class IncidentDocument(Document):
    id = s.UUIDField()
    kind = s.ChoiceField(IncidentKind.values)
    summary = s.CharField(source="get_kind_display")
    code = s.CharField()
    state = s.ChoiceField(IncidentState.values)
    subject_kind = s.CharField()
    subject_id = s.UUIDField(allow_null=True)
    reopenings = s.IntegerField()
    created_at = s.DateTimeField()
    seen_at = s.DateTimeField(allow_null=True, help_text="When it last happened.")
    resolved_at = s.DateTimeField(allow_null=True)
