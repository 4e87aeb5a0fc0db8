"""The JSON that the API and the CLI give for each thing. The OpenAPI schema is built from it."""

from typing import Any

from rest_framework import serializers as s

from erasure import preview
from erasure.models import ErasureRequest
from erasure.requests import stated_reason
from governance.holds import reasons_for
from governance.models import Hold
from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.models import Kind, Node, State
from lifecycle.ids import conversation_ref


class Document(s.Serializer[Any]):
    @classmethod
    def of(cls, thing: Any, actor: Actor) -> dict[str, Any]:
        return dict(cls(thing, context={"actor": actor}).data)

    @classmethod
    def list_of(cls, things: Any, actor: Actor) -> list[dict[str, Any]]:
        return list(cls(things, many=True, context={"actor": actor}).data)

    @property
    def actor(self) -> Actor:
        actor: Actor = self.context["actor"]
        return actor


class ConversationRef(s.CharField):
    def to_representation(self, value: Any) -> str:
        return conversation_ref(value)


class AboutASubject(Document):
    subject_kind = s.CharField()
    subject_id = s.SerializerMethodField()

    def get_subject_id(self, row: Any) -> str:
        is_conversation = row.subject_kind == Kind.CONVERSATION
        return conversation_ref(row.subject_id) if is_conversation else str(row.subject_id)


class NodeDocument(Document):
    id = ConversationRef()
    kind = s.CharField()
    status = s.CharField()
    space = s.CharField(source="space.name")
    agent = s.CharField(source="agent.name", allow_null=True)
    revision = s.IntegerField()
    messages = s.IntegerField(source="length")
    bytes = s.IntegerField(source="size")
    created_at = s.DateTimeField()
    last_activity = s.DateTimeField()
    erase_after = s.SerializerMethodField()
    erasure = s.UUIDField(source="erasure_id", allow_null=True)

    def get_erase_after(self, node: Node) -> str | None:
        in_trash = node.state == State.TRASHED and node.due_at
        return s.DateTimeField().to_representation(in_trash) if in_trash else None


class HitDocument(Document):
    conversation = ConversationRef(source="node_id")
    item = s.CharField(source="item_id", allow_null=True)
    snippet = s.CharField()
    damaged = s.BooleanField()


class HoldDocument(Document):
    id = s.UUIDField()
    scope = s.CharField()
    reason = s.CharField(allow_null=True)
    created_at = s.DateTimeField()
    created_by = s.UUIDField(allow_null=True)
    release_reason = s.CharField(allow_null=True)
    released_at = s.DateTimeField(allow_null=True)
    released_by = s.UUIDField(allow_null=True)

    def to_representation(self, hold: Hold) -> dict[str, Any]:
        reason, release_reason = reasons_for(hold, actor=self.actor)
        reasons = {"reason": reason, "release_reason": release_reason}
        return super().to_representation(hold) | reasons


class ImpactDocument(Document):
    scope = s.CharField()
    conversations = s.IntegerField(source="counts.conversations")
    messages = s.IntegerField(source="counts.messages")
    bytes = s.IntegerField(source="counts.bytes")
    keys = s.IntegerField(source="counts.keys")
    derived = s.IntegerField()
    holds = s.ListField(source="hold_ids", child=s.UUIDField())
    needs_approval = s.BooleanField()
    outside_reach = s.CharField(default=preview.OUTSIDE_REACH)
    backups = s.CharField(default=preview.BACKUPS)


class PreviewDocument(Document):
    preview = ImpactDocument(source="*")
    confirm_digest = s.CharField()


class RequestDocument(Document):
    id = s.UUIDField()
    scope = s.SerializerMethodField()
    cause = s.CharField()
    status = s.CharField()
    reason = s.SerializerMethodField()
    holds = s.SerializerMethodField()
    overdue = s.BooleanField(source="is_overdue")
    previewed = s.DictField(child=s.IntegerField())
    erased = s.DictField(child=s.IntegerField())
    stores = s.SerializerMethodField()
    created_at = s.DateTimeField()
    approved_at = s.DateTimeField(allow_null=True)
    finished_at = s.DateTimeField(allow_null=True)

    def get_scope(self, request: ErasureRequest) -> str:
        return str(request.scope or request.scope_kind)

    def get_reason(self, request: ErasureRequest) -> str | None:
        return stated_reason(request, actor=self.actor).value or None

    def get_holds(self, request: ErasureRequest) -> list[str]:
        return list(request.hold_ids) if self.actor.can(Permission.OVERSEE) else []

    def get_stores(self, request: ErasureRequest) -> dict[str, str]:
        return {check.store: check.status for check in request.checks.all()}


class ActionDocument(AboutASubject):
    action = s.CharField(source="kind")
    reason = s.CharField()
    guard = s.CharField(allow_null=True)
    until = s.DateTimeField(allow_null=True)


class OutcomeDocument(Document):
    plan = ActionDocument(many=True)
    done = s.DictField(child=s.IntegerField())
    bytes_reclaimed = s.IntegerField()
    failed = s.IntegerField(source="errors")


class AuditDocument(AboutASubject):
    n = s.IntegerField()
    at = s.DateTimeField()
    event = s.CharField()
    from_state = s.CharField()
    to_state = s.CharField()
    cause = s.CharField()
    cause_id = s.UUIDField(allow_null=True)
    role = s.CharField()
    actor_id = s.UUIDField(allow_null=True)
    via = s.CharField()
    space_id = s.UUIDField(allow_null=True)
    agent_id = s.UUIDField(allow_null=True)
    amount = s.IntegerField(allow_null=True)


class UsageDocument(Document):
    data_class = s.CharField()
    kind = s.CharField()
    state = s.CharField()
    nodes = s.IntegerField()
    entries = s.IntegerField()
    bytes = s.IntegerField()


class TenantDocument(Document):
    id = s.UUIDField()
    name = s.CharField()
    state = s.CharField()
    trash_days = s.IntegerField()
    cooling_days = s.IntegerField()
    reconciler_paused = s.BooleanField()
    expiry_paused_at = s.DateTimeField(allow_null=True)


class AgentDocument(Document):
    id = s.UUIDField()
    name = s.CharField()
    state = s.CharField()


class TickDocument(Document):
    at = s.DateTimeField()
    seconds = s.FloatField()
    actions = s.DictField(child=s.IntegerField())
    bytes_reclaimed = s.IntegerField()
    held = s.IntegerField()
    failed = s.IntegerField(source="errors")


class SetbackDocument(Document):
    action = s.CharField(source="kind")
    subject_id = s.UUIDField()
    attempts = s.IntegerField()
    error = s.CharField()
    retry_at = s.DateTimeField()


class VerificationDocument(Document):
    at = s.DateTimeField()
    nodes = s.IntegerField()
    audit_records = s.IntegerField()
    findings = s.ListField(child=s.CharField())


class HealthDocument(Document):
    tenant = TenantDocument()
    usage = UsageDocument(many=True)
    unattributed = s.IntegerField()
    standing_holds = s.IntegerField()
    open_requests = RequestDocument(many=True)
    last_tick = TickDocument(allow_null=True)
    reconciler_is_late = s.BooleanField()
    failed_actions = SetbackDocument(many=True, source="setbacks")
    last_verification = VerificationDocument(allow_null=True)
    index_key_deadline = s.DateTimeField(allow_null=True)
