from typing import Any

from rest_framework import serializers as s

from erasure import limits
from erasure.models import ErasureRequest, SubjectRequest
from erasure.preview import Preview
from erasure.requests import stated_reason
from erasure.subjects import text_of
from lifecycle.access.actor import Permission
from lifecycle.catalog.filters import Filter
from lifecycle.catalog.kinds import KEYLESS, KINDS, PIECED
from vak_project.documents.base import Document


class ImpactDocument(Document):
    scope = s.CharField(source="scope_text")
    whole_conversations = s.BooleanField(source="target.whole_conversations")
    skip_kept = s.BooleanField(source="target.skip_kept")
    conversations = s.IntegerField(source="counts.conversations")
    shared_conversations = s.IntegerField(source="counts.shared_conversations", default=0)
    partly_erased = s.IntegerField(source="counts.partly_erased", default=0)
    kept_with_another_source = s.IntegerField(source="counts.kept_with_another_source", default=0)
    kept_by_hold_or_label = s.IntegerField(source="counts.kept_by_hold_or_label", default=0)
    messages = s.IntegerField(source="counts.messages")
    bytes = s.IntegerField(source="counts.bytes")
    keys = s.IntegerField(source="counts.keys")
    exports = s.IntegerField(source="counts.exports", default=0)
    identities = s.IntegerField(source="counts.identities", default=0)
    sign_ins = s.IntegerField(source="counts.sign_ins", default=0)
    group_chats = s.IntegerField()
    filter = s.SerializerMethodField()
    derived = s.IntegerField()
    left_out = s.IntegerField()
    unattributed = s.IntegerField(allow_null=True)
    unattributed_others = s.IntegerField(allow_null=True)
    processors = s.ListField(child=s.DictField())
    holds = s.ListField(source="hold_ids", child=s.UUIDField())
    held = s.IntegerField(source="kept.held")
    retained = s.IntegerField(source="kept.retained")
    retained_until = s.DateTimeField(allow_null=True)
    approval = s.CharField()
    needs_approval = s.BooleanField()
    window_days = s.IntegerField(allow_null=True)
    outside_reach = s.CharField(default=limits.OUTSIDE_REACH)
    backups = s.CharField(default=limits.BACKUPS)

    def get_fields(self) -> dict[str, Any]:
        plurals = (KINDS[kind].plural for kind in (*PIECED, *KEYLESS))
        counts = {one: s.IntegerField(source=f"counts.{one}", default=0) for one in plurals}
        return super().get_fields() | counts

    def get_filter(self, preview: Preview) -> dict[str, Any] | None:
        what = preview.target.what
        return what.as_json() if isinstance(what, Filter) else None


class PreviewDocument(Document):
    preview = ImpactDocument(source="*")
    confirm_digest = s.CharField()


class JobDocument(Document):
    """What anyone who has the id of a tenant's deletion may know of it."""

    id = s.UUIDField()
    status = s.CharField()
    reason = s.SerializerMethodField()
    stores = s.SerializerMethodField()
    claims = s.IntegerField()
    claimed_at = s.DateTimeField(allow_null=True)
    not_before = s.DateTimeField(allow_null=True)
    finished_at = s.DateTimeField(allow_null=True)

    def get_reason(self, request: ErasureRequest) -> str | None:
        return stated_reason(request, actor=self.actor).value or None

    def get_stores(self, request: ErasureRequest) -> dict[str, str]:
        return {check.store: check.status for check in request.checks.all()}


class RequestDocument(JobDocument):
    poll_url = s.SerializerMethodField()
    scope = s.CharField(source="scope_text")
    whole_conversations = s.BooleanField()
    skip_kept = s.BooleanField()
    cause = s.CharField()
    holds = s.SerializerMethodField()
    retained_until = s.DateTimeField(allow_null=True)
    overdue = s.BooleanField(source="is_overdue")
    previewed = s.DictField(child=s.IntegerField())
    erased = s.DictField(child=s.IntegerField())
    created_at = s.DateTimeField()
    requested_by = s.UUIDField(allow_null=True)
    approved_at = s.DateTimeField(allow_null=True)
    approved_by = s.UUIDField(allow_null=True)

    def get_poll_url(self, request: ErasureRequest) -> str:
        return f"/v1/{'deletions' if request.is_offboarding else 'data/erasure'}/{request.id}"

    def get_holds(self, request: ErasureRequest) -> list[str]:
        return list(request.hold_ids) if self.actor.can(Permission.OVERSEE) else []


class SubjectRequestDocument(Document):
    id = s.UUIDField()
    kind = s.CharField()
    status = s.CharField()
    person = s.UUIDField(source="person_id")
    reference = s.CharField(allow_null=True)
    received_on = s.DateField()
    due_on = s.DateField()
    overdue = s.BooleanField(source="is_overdue")
    identity_check = s.CharField()
    checked_by = s.UUIDField(allow_null=True)
    checked_at = s.DateTimeField(allow_null=True)
    answer = s.UUIDField(source="answer_id", allow_null=True)
    refusal = s.CharField(allow_null=True)
    closed_at = s.DateTimeField(allow_null=True)

    def to_representation(self, request: SubjectRequest) -> dict[str, Any]:
        return super().to_representation(request) | text_of(request, actor=self.actor)._asdict()
