"""A tenant's labels and where they are attached, and the chain that this gives each place."""

from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

import msgspec
from django.db.models import Exists, OuterRef, Q, Subquery, UUIDField, Value
from django.db.models.functions import Cast

from governance.models import Attachment
from governance.retention.rules import DEFAULTS, Rules, Step
from lifecycle import sql
from lifecycle.catalog.kinds import CONTENT
from lifecycle.catalog.models import NodeQuerySet, Place
from lifecycle.catalog.scopes import Scope, ScopeKind

# A label has rules, and an attachment has a scope.
_TREE = """
    SELECT id, rules::text, locked_at IS NOT NULL, NULL FROM governance_label
    WHERE tenant_id = %(tenant)s
    UNION ALL SELECT label_id, NULL, breaks, scope_id FROM governance_attachment
    WHERE tenant_id = %(tenant)s AND scope_kind IN ('tenant', 'space', 'agent')
"""
# Stands for a node in the chain of a whole group of them.
_ANY_NODE = Scope(ScopeKind.CONVERSATION, UUID(int=0))


class Attached(NamedTuple):
    label_id: UUID
    breaks: bool


class Group(NamedTuple):
    """Nodes that have the same chain, and to which it means the same."""

    kind: str
    state: str
    place: Place
    own: Attached | None

    def nodes(self) -> Q:
        own = Attachment.objects.filter(tenant_id=self.place.tenant_id, scope_kind__in=CONTENT)
        labelled = Q(pk__in=own.filter(**(self.own._asdict() if self.own else {})).values("pk"))
        where = Q(kind=self.kind, state=self.state, **self.place._asdict())
        return where & (labelled if self.own else ~labelled)


@dataclass(frozen=True)
class Tree:
    rules: dict[UUID, Rules]
    locked: frozenset[UUID]
    # By the id of a tenant, space or agent. Conversations are too many to load.
    attached: dict[UUID, Attached]

    def chain(
        self, place: Place, own: Attached | None = None, node: Scope = _ANY_NODE
    ) -> list[Step]:
        """A tenant always has a label: the default one, until another takes its place."""
        tenant_id, space_id, agent_id = place
        levels = (
            (ScopeKind.TENANT, tenant_id, self.attached.get(tenant_id, Attached(tenant_id, False))),
            (ScopeKind.SPACE, space_id, space_id and self.attached.get(space_id)),
            (ScopeKind.AGENT, agent_id, agent_id and self.attached.get(agent_id)),
            (*node, own),
        )
        return [
            self.step(Scope(kind, scope_id), attached)
            for kind, scope_id, attached in levels
            if scope_id and attached
        ]

    def step(self, scope: Scope, attached: Attached) -> Step:
        label_id, breaks = attached
        return Step(scope, label_id, self.rules[label_id], breaks, label_id in self.locked)


def load_tree(tenant_id: UUID) -> Tree:
    rows = sql.run(_TREE, {"tenant": tenant_id})
    return Tree(
        {tenant_id: DEFAULTS}
        | {one: msgspec.json.decode(text, type=Rules) for one, text, _, _ in rows if text},
        frozenset(one for one, text, is_locked, _ in rows if text and is_locked),
        {scope_id: Attached(one, breaks) for one, _, breaks, scope_id in rows if scope_id},
    )


def groups_of(tenant_id: UUID, nodes: NodeQuerySet) -> list[Group]:
    own = Attachment.objects.filter(scope_id=OuterRef("pk"))
    stored, place = nodes.stored().order_by(), ("kind", "state", "space_id", "agent_id")
    # Apart, since few have a label of their own and looking one up for each would take long.
    labelled = stored.filter(Exists(own)).values_list(
        *place, Subquery(own.values("label_id")), Subquery(own.values("breaks"))
    )
    plain = stored.filter(~Exists(own)).values_list(
        *place, Cast(Value(None), UUIDField()), Value(False)
    )
    return [
        Group(kind, state, Place(tenant_id, space, agent), label and Attached(label, breaks))
        for kind, state, space, agent, label, breaks in labelled.union(plain.distinct())
    ]
