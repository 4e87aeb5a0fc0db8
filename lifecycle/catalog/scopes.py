"""Scopes: named sets of nodes, evaluated over the catalog and over key rows alike."""

from collections.abc import Collection
from typing import NamedTuple
from uuid import UUID

from django.db import models
from django.db.models import Q

from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.models import Node, Participant
from lifecycle.catalog.nodes import NO_SUCH_NODE
from lifecycle.errors import InvalidInput, NotFound
from lifecycle.ids import conversation_ref, parse_id
from lifecycle.keystore.keys import all_live_keys, refuse_if_erased
from lifecycle.keystore.models import DataKey, KeyPurpose
from lifecycle.keystore.root import TenantKeys
from lifecycle.lookups import Ids
from lifecycle.people.identities import find_person, person_by_id
from lifecycle.people.links import main_id, with_linked
from lifecycle.tenants.directory import find, find_agent, find_space
from lifecycle.tenants.models import Tenant


class ScopeKind(models.TextChoices):
    CONVERSATION = "conversation"
    PERSON = "person"
    AGENT = "agent"
    SPACE = "space"
    TENANT = "tenant"


def nodes_in(kind: ScopeKind, ids: Collection[UUID]) -> Q:
    """A filter for the nodes that are in any of these scopes."""
    if kind is ScopeKind.PERSON:
        parts = Participant.objects.filter(person_id__among=with_linked(ids), erased=False)
        return Q(pk__in=parts.values("node_id"))
    return Q(**{"id__among" if kind is ScopeKind.CONVERSATION else f"{kind}_id__among": ids})


def node_keys(tenant_id: UUID) -> models.QuerySet[DataKey]:
    """The live keys of a tenant's nodes."""
    return all_live_keys(tenant_id).filter(purpose=KeyPurpose.NODE)


class Scope(NamedTuple):
    kind: ScopeKind
    id: UUID

    def __str__(self) -> str:
        is_conversation = self.kind is ScopeKind.CONVERSATION
        return f"{self.kind}:{conversation_ref(self.id) if is_conversation else self.id}"

    def ids(self) -> set[UUID]:
        """Its own id, and for a person those of their linked identities."""
        return with_linked([self.id]) if self.kind is ScopeKind.PERSON else {self.id}

    def nodes(self) -> Q:
        return nodes_in(self.kind, [self.id])

    def keys(self, tenant_id: UUID) -> models.QuerySet[DataKey]:
        column = "subject_id" if self.kind is ScopeKind.CONVERSATION else f"{self.kind}_id"
        return node_keys(tenant_id).filter(**{f"{column}__among": self.ids()})

    def node_ids(self, tenant_id: UUID) -> set[UUID]:
        """Every conversation in it that isn't erased, also those that a restore dropped."""
        listed = Node.objects.filter(self.nodes(), tenant_id=tenant_id).conversations().stored()
        ids = Ids(listed.values_list("id", flat=True))
        dropped = self.keys(tenant_id).exclude(subject_id__among=ids)
        return {*ids, *dropped.values_list("subject_id", flat=True)}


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
    if kind is ScopeKind.PERSON:
        return person_scope(name, actor=actor)
    actor.require(Permission.OVERSEE)
    if kind is ScopeKind.TENANT:
        return Scope(kind, find(Tenant.objects.filter(pk=actor.tenant_id), name).id)
    return Scope(
        kind, (find_space if kind is ScopeKind.SPACE else find_agent)(name, actor=actor).id
    )


def conversation_scope(node_id: UUID, *, actor: Actor) -> Scope:
    scope = Scope(ScopeKind.CONVERSATION, node_id)
    if Node.objects.visible_to(actor).conversations().filter(pk=node_id).exists():
        return scope
    keys = DataKey.objects.filter(tenant_id=actor.tenant_id, purpose=KeyPurpose.NODE)
    if actor.can(Permission.OVERSEE) and keys.filter(subject_id=node_id).exists():
        return scope
    raise NotFound(NO_SUCH_NODE)


def person_scope(name: str, *, actor: Actor) -> Scope:
    """By any identity, or by id. A member can name only themselves."""
    # Looking an identity up shows whether that person is known, which is content.
    actor.require(Permission.READ_CONTENT)
    person_id = find_person(TenantKeys(actor.tenant_id), name) or person_by_id(
        actor.tenant_id, name
    )
    if not (actor.person_id and person_id in with_linked([actor.person_id])):
        actor.require(Permission.OVERSEE)
    if person_id is None:
        raise NotFound("No person has that identity. One who is yet to come can be added.")
    refuse_if_erased([person_id])
    return Scope(ScopeKind.PERSON, main_id(person_id))
