from rest_framework import serializers as s

from governance.coverage import covering
from governance.holds import RETAINED, may_know_of_holds
from lifecycle.catalog.models import Node, OnExpiry
from vak_project.documents.base import AboutASubject, ConversationRef, Document, when


class NodeDocument(Document):
    id = ConversationRef()
    kind = s.CharField()
    status = s.CharField()
    space = s.CharField(source="space.name", allow_null=True)
    agent = s.CharField(source="agent.name", allow_null=True)
    revision = s.IntegerField()
    messages = s.IntegerField(source="length")
    bytes = s.IntegerField(source="size")
    created_at = s.DateTimeField()
    last_activity = s.DateTimeField()
    erase_after = s.SerializerMethodField()
    due_at = s.DateTimeField(allow_null=True)
    on_expiry = s.CharField()
    retained_until = s.DateTimeField(allow_null=True)
    erasure = s.UUIDField(source="erasure_id", allow_null=True)

    def get_erase_after(self, node: Node) -> str | None:
        return when(node.due_at) if node.on_expiry == OnExpiry.ERASE else None


class NodeDetailDocument(NodeDocument):
    hold_notice = s.SerializerMethodField()

    def get_hold_notice(self, node: Node) -> str | None:
        """Set if a hold covers it and the reader may know that."""
        is_told = may_know_of_holds(self.actor) and covering(node.tenant_id, [node.id])
        return RETAINED if is_told else None


class HitDocument(Document):
    conversation = ConversationRef(source="node_id")
    item = s.CharField(source="item_id", allow_null=True)
    snippet = s.CharField()
    damaged = s.BooleanField()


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
