from typing import Any

from rest_framework import serializers as s

from governance.coverage import covering
from governance.holds import RETAINED, may_know_of_holds
from lifecycle.catalog.graph import Graph
from lifecycle.catalog.kinds import Kind, ref
from lifecycle.catalog.models import Node, OnExpiry
from lifecycle.search.query import Hit
from vak_project.documents.base import AboutASubject, Document, when


class NodeDocument(Document):
    id = s.CharField(source="ref")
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
    id = s.SerializerMethodField()
    kind = s.CharField()
    conversation = s.SerializerMethodField()
    item = s.CharField(source="item_id", allow_null=True)
    snippet = s.CharField()
    damaged = s.BooleanField()

    def get_id(self, hit: Hit) -> str:
        return ref(hit.kind, hit.node_id)

    def get_conversation(self, hit: Hit) -> str | None:
        """Its id again, if it is a conversation."""
        return self.get_id(hit) if hit.kind == Kind.CONVERSATION else None


class EdgeDocument(Document):
    node = s.CharField(source="node.ref")
    relation = s.CharField(default="derived_from")
    source_node = s.CharField(source="source.ref")


class LineageDocument(Document):
    nodes = NodeDocument(many=True)
    edges = EdgeDocument(many=True)
    truncated = s.BooleanField()

    def to_representation(self, graph: Graph) -> dict[str, Any]:
        """Each node also has its `depth`: steps below this one, or negative for a source."""
        shown = super().to_representation(graph)
        for node, entry in zip(graph.nodes, shown["nodes"], strict=True):
            entry["depth"] = graph.depths[node.id]
        return shown


class SegmentDocument(Document):
    id = s.UUIDField()
    start = s.IntegerField()
    stop = s.IntegerField()
    entries = s.IntegerField()
    key_id = s.UUIDField()
    bytes = s.IntegerField(source="size", allow_null=True)
    digest = s.CharField()
    link = s.CharField()
    sealed = s.BooleanField()
    tiered = s.BooleanField()


class ForensicsDocument(Document):
    messages = s.IntegerField(source="chain.node.length")
    sealed = s.IntegerField(source="chain.node.sealed")
    retracted = s.IntegerField(source="chain.node.retracted")
    segment_count = s.IntegerField(source="chain.segment_count")
    key_count = s.IntegerField(source="chain.key_count")
    segment_bytes = s.IntegerField(source="chain.segment_bytes")
    head = s.CharField(source="chain.head")
    broken_at = s.IntegerField(source="chain.broken_at", allow_null=True)
    segments = SegmentDocument(many=True)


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
