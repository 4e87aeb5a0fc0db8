"""Which labels count where: for one scope, and for the whole tenant as a tree."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from uuid import UUID

from governance.models import Attachment
from governance.retention.labels import Label, effective_policy, list_labels
from governance.retention.rules import Policy, Rule, RuleClass, Step, class_of_kind, resolve
from governance.retention.tree import Attached, load_tree
from lifecycle.access.actor import Actor
from lifecycle.catalog.kinds import CONTENT, DOCUMENTS
from lifecycle.catalog.listing import all_nodes
from lifecycle.catalog.models import Node, Place
from lifecycle.catalog.scopes import Scope, ScopeKind, scope_of
from lifecycle.tenants.directory import list_agents, list_spaces
from vak_project.console import names

NODES_IN_TREE = 50


class Link(NamedTuple):
    step: Step
    on: names.Named
    label: Label
    in_force: bool
    # The label's rule for the chain's class.
    rule: Rule | None


class Chain(NamedTuple):
    links: list[Link]
    # A node's own class, and for a place that of conversations.
    rule_class: RuleClass
    policies: dict[RuleClass, Policy]
    # The labels that set the minimum keep and the end.
    retained_by: Label | None
    ended_by: Label | None

    @property
    def policy(self) -> Policy:
        return self.policies[self.rule_class]

    @property
    def trash(self) -> Policy:
        return self.policies[bin_of(self.rule_class)]

    @property
    def by_kind(self) -> list[tuple[str, Policy]]:
        return [(class_of_kind(kind).label, self.policies[class_of_kind(kind)]) for kind in CONTENT]

    @property
    def own(self) -> bool:
        """Whether a node has a label of its own, which can be taken off."""
        last = self.links[-1].step
        return last.scope.kind.is_node and not last.locked


class Branch(NamedTuple):
    scope: Scope
    named: names.Named
    depth: int
    # Its own label, if it has one.
    label: Label | None
    breaks: bool
    policy: Policy
    trash: Policy

    @property
    def can_lose_label(self) -> bool:
        """The default label stands in on the tenant without being attached there."""
        label = self.label
        return label is not None and not label.locked_at and label.id != self.scope.id


def class_of(scope: Scope | None) -> RuleClass:
    return class_of_kind(scope.kind) if scope and scope.kind.is_node else RuleClass.CONVERSATION


def bin_of(kind: str) -> RuleClass:
    """The class whose rule says how long one stays once it is trashed or forgotten."""
    return RuleClass.DOCUMENT_HISTORY if kind in DOCUMENTS else RuleClass.TRASH


def chain_of(scope: Scope, actor: Actor) -> Chain:
    effective, labels = effective_policy(scope, actor=actor), _labels(actor)
    named = names.scopes([step.scope for step in effective.chain], actor)
    rule_class = class_of(scope)
    links = [
        Link(
            step,
            named[step.scope.id],
            labels[step.label_id],
            step in effective.in_force,
            step.rules.get(rule_class),
        )
        for step in effective.chain
    ]
    label_on: dict[Scope | None, Label] = {link.step.scope: link.label for link in links}
    policy = effective.policies[rule_class]
    return Chain(
        links,
        rule_class,
        effective.policies,
        label_on.get(policy.retained_by),
        label_on.get(policy.ended_by),
    )


def branches(actor: Actor) -> tuple[list[Branch], int]:
    """The tree from the top, and how many labelled nodes it had no room for."""
    own = Attachment.objects.filter(tenant_id=actor.tenant_id, scope_kind__in=CONTENT)
    labelled = all_nodes(CONTENT, actor=actor).stored().filter(pk__in=own.values("pk"))
    nodes = list(labelled[:NODES_IN_TREE])
    attached = {
        row.pk: Attached(row.label_id, row.breaks)
        for row in own.filter(pk__in=[node.id for node in nodes])
    }
    tree, labels, walked = load_tree(actor.tenant_id), _labels(actor), list(_walk(nodes, actor))
    named = names.scopes([scope for scope, _, _ in walked], actor)

    def branch(scope: Scope, place: Place, depth: int) -> Branch:
        chain = tree.chain(place, attached.get(scope.id), scope)
        is_own = chain[-1].scope == scope
        return Branch(
            scope,
            named[scope.id],
            depth,
            labels[chain[-1].label_id] if is_own else None,
            is_own and chain[-1].breaks,
            resolve(chain, class_of(scope)),
            resolve(chain, bin_of(scope.kind)),
        )

    return [branch(*one) for one in walked], labelled.count() - len(nodes)


def _walk(nodes: Sequence[Node], actor: Actor) -> Iterator[tuple[Scope, Place, int]]:
    tenant_id = actor.tenant_id
    below: dict[UUID | None, list[tuple[Scope, Place]]] = defaultdict(list)
    for space in list_spaces(actor=actor):
        place = Place(tenant_id, space.id, None)
        below[tenant_id].append((Scope(ScopeKind.SPACE, space.id), place))
    for agent in list_agents(actor=actor):
        place = Place(tenant_id, agent.space_id, agent.id)
        below[agent.space_id].append((Scope(ScopeKind.AGENT, agent.id), place))
    for node in nodes:
        parent = node.agent_id or node.space_id
        below[parent].append((scope_of(node), node.place))

    def descend(scope: Scope, place: Place, depth: int) -> Iterator[tuple[Scope, Place, int]]:
        yield scope, place, depth
        for child in below[scope.id]:
            yield from descend(*child, depth + 1)

    return descend(Scope(ScopeKind.TENANT, tenant_id), Place(tenant_id, None, None), 0)


def _labels(actor: Actor) -> dict[UUID, Label]:
    return {label.id: label for label in list_labels(actor=actor)}
