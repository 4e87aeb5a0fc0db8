"""Scopes: named sets of nodes, evaluated over the catalog and over key rows alike."""

from collections.abc import Iterable
from typing import NamedTuple
from uuid import UUID

from django.db import models
from django.db.models import Q

from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.models import Node, Participant
from lifecycle.catalog.nodes import NO_SUCH_NODE
from lifecycle.errors import InvalidInput, NotFound
from lifecycle.ids import conversation_ref, parse_id
from lifecycle.keystore.models import DataKey, KeyPurpose
from lifecycle.keystore.root import TenantKeys
from lifecycle.people.identities import find_person
from lifecycle.people.models import Person
from lifecycle.tenants.directory import find
from lifecycle.tenants.models import Agent, Space, Tenant


class ScopeKind(models.TextChoices):
    CONVERSATION = "conversation"
    PERSON = "person"
    AGENT = "agent"
    SPACE = "space"
    TENANT = "tenant"


def nodes_in(kind: ScopeKind, ids: Iterable[UUID]) -> Q:
    """A filter for the nodes that are in any of these scopes."""
    if kind is ScopeKind.PERSON:
        return Q(pk__in=Participant.objects.filter(person_id__in=ids).values("node_id"))
    return Q(**{"pk__in" if kind is ScopeKind.CONVERSATION else f"{kind}_id__in": ids})


def node_keys(tenant_id: UUID) -> models.QuerySet[DataKey]:
    return DataKey.objects.filter(tenant_id=tenant_id, purpose=KeyPurpose.NODE)


class Scope(NamedTuple):
    kind: ScopeKind
    id: UUID

    def __str__(self) -> str:
        is_conversation = self.kind is ScopeKind.CONVERSATION
        return f"{self.kind}:{conversation_ref(self.id) if is_conversation else self.id}"

    def nodes(self) -> Q:
        return nodes_in(self.kind, [self.id])

    def node_ids(self, tenant_id: UUID) -> set[UUID]:
        """Every node in it, in any state, and also those that a restore dropped."""
        listed = Node.objects.filter(self.nodes(), tenant_id=tenant_id)
        column = "subject_id" if self.kind is ScopeKind.CONVERSATION else f"{self.kind}_id"
        keyed = node_keys(tenant_id).filter(**{column: self.id})
        return {*listed.values_list("id", flat=True), *keyed.values_list("subject_id", flat=True)}


def parse_scope(text: str, *, actor: Actor) -> Scope:
    """Read `KIND:ID`. Agents, spaces and tenants also go by name, and people by an identity."""
    word, _, name = text.partition(":")
    if word not in ScopeKind.values or not name.strip():
        kinds = ", ".join(ScopeKind.values)
        raise InvalidInput(
            f"Write a scope as KIND:ID, where KIND is one of {kinds}.", param="scope"
        )
    kind = ScopeKind(word)
    if kind is ScopeKind.CONVERSATION:
        return conversation_scope(parse_id(name.strip()), actor=actor)
    actor.require(Permission.OVERSEE)
    if kind is ScopeKind.PERSON:
        return Scope(kind, _person_id(name, actor))
    if kind is ScopeKind.TENANT:
        return Scope(kind, find(Tenant.objects.filter(pk=actor.tenant_id), name).id)
    if kind is ScopeKind.SPACE:
        return Scope(kind, find(Space.objects.filter(tenant_id=actor.tenant_id), name).id)
    return Scope(kind, find(Agent.objects.filter(tenant_id=actor.tenant_id), name).id)


def conversation_scope(node_id: UUID, *, actor: Actor) -> Scope:
    scope = Scope(ScopeKind.CONVERSATION, node_id)
    if Node.objects.visible_to(actor).filter(pk=node_id).exists():
        return scope
    if actor.can(Permission.OVERSEE) and scope.node_ids(actor.tenant_id):
        return scope
    raise NotFound(NO_SUCH_NODE)


def _person_id(name: str, actor: Actor) -> UUID:
    # Looking an identity up shows whether that person is known, which is content.
    actor.require(Permission.READ_CONTENT)
    person_id = find_person(TenantKeys(actor.tenant_id), name)
    if person_id:
        return person_id
    try:
        return Person.objects.get(tenant_id=actor.tenant_id, pk=UUID(name)).id
    except (ValueError, Person.DoesNotExist):
        raise NotFound("No person has that identity.") from None
