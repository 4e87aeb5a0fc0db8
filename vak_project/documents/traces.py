"""Spans and logs, as the API and the CLI give them."""

from rest_framework import serializers as s

from lifecycle.telemetry.models import Signal
from vak_project.documents.base import Document


class TraceRecordDocument(Document):
    id = s.IntegerField()
    signal = s.ChoiceField(Signal.values)
    agent = s.CharField(source="agent.name")
    trace_id = s.UUIDField(format="hex", allow_null=True)
    span_id = s.CharField()
    parent_id = s.CharField()
    run = s.UUIDField(source="run_id", allow_null=True)
    name = s.CharField()
    failed = s.BooleanField()
    started_at = s.DateTimeField()
    milliseconds = s.FloatField()
    attributes = s.DictField()
