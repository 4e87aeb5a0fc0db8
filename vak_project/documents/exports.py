from typing import Any

from rest_framework import serializers as s

from lifecycle.catalog.models import State
from vak_project.documents.base import Document


class ExportDocument(Document):
    """An export's run."""

    id = s.UUIDField(source="pk")
    kind = s.CharField()
    scope = s.CharField(source="scope_text")
    status = s.CharField(source="run.status")
    error = s.CharField(source="run.error")
    done = s.IntegerField(source="run.done")
    total = s.IntegerField(source="run.total")
    counts = s.DictField(child=s.IntegerField())
    bytes = s.IntegerField(source="size")
    erased = s.SerializerMethodField()
    created_at = s.DateTimeField(source="run.created_at")
    requested_by = s.UUIDField(source="run.requested_by", allow_null=True)
    finished_at = s.DateTimeField(source="run.finished_at", allow_null=True)
    expires_at = s.DateTimeField(allow_null=True)

    def get_erased(self, export: Any) -> bool:
        return bool(export.state == State.ERASED)
