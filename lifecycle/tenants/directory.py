"""Creating and finding tenants, spaces and agents."""

from contextlib import suppress
from typing import TypeVar
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from lifecycle import sql
from lifecycle.access.actor import Actor, Permission, Role, Via
from lifecycle.access.logins import add_user, check_email
from lifecycle.access.models import Membership
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.errors import Conflict, NotFound
from lifecycle.journal.models import JournalCursor
from lifecycle.jsontext import check_text
from lifecycle.keystore import fingerprints
from lifecycle.keystore.index_keys import add_generation
from lifecycle.keystore.keys import refuse_if_erased
from lifecycle.keystore.root import TenantKeys, create_tenant_keys
from lifecycle.tenants.models import (
    DEFAULT_SPACE,
    LONGEST_NAME,
    Agent,
    AgentState,
    Space,
    SpaceState,
    Tenant,
    TenantState,
)

Named = TypeVar("Named", Tenant, Space, Agent)


def create_tenant(name: str, owner_email: str, *, via: Via, is_demo: bool = False) -> Membership:
    """Make a tenant with its keys, its default space and its first owner."""
    name = check_text(name, "tenant name", LONGEST_NAME)
    check_email(owner_email)
    with transaction.atomic():
        sql.lock(sql.Lock.SETUP, UUID(int=0))
        if live_tenants().filter(name=name).exists():
            raise Conflict(f"There is already a tenant named {name}.", code="name_taken")
        tenant = Tenant.objects.create(name=name, is_demo=is_demo)
        create_tenant_keys(tenant.id)
        add_generation(TenantKeys(tenant.id))
        JournalCursor.objects.create(tenant=tenant)
        Space.objects.create(tenant=tenant, name=DEFAULT_SPACE)
        founder = Actor(tenant.id, Role.OWNER, via)
        log.record(founder, log.Fact(Event.TENANT_CREATED, "tenant", tenant.id))
        return add_user(owner_email, Role.OWNER, actor=founder)


def live_tenants() -> QuerySet[Tenant]:
    return Tenant.objects.exclude(state=TenantState.SHREDDED)


def list_spaces(*, actor: Actor) -> QuerySet[Space]:
    actor.require(Permission.OVERSEE)
    spaces = Space.objects.filter(tenant_id=actor.tenant_id)
    return spaces.exclude(state=SpaceState.ERASED).order_by("name")


def list_agents(*, actor: Actor) -> QuerySet[Agent]:
    actor.require(Permission.OVERSEE)
    agents = Agent.objects.filter(tenant_id=actor.tenant_id).select_related("space")
    return agents.exclude(state=AgentState.ERASED).order_by("name")


def is_default_space(scope_id: UUID) -> bool:
    return Space.objects.filter(pk=scope_id, name=DEFAULT_SPACE).exists()


def find_space(name: str, *, actor: Actor) -> Space:
    actor.require(Permission.OVERSEE)
    return _find_unless_erased(Space.objects.filter(tenant_id=actor.tenant_id), name, actor)


def find_agent(name: str, *, actor: Actor) -> Agent:
    actor.require(Permission.OVERSEE)
    return _find_unless_erased(Agent.objects.filter(tenant_id=actor.tenant_id), name, actor)


def _find_unless_erased(candidates: QuerySet[Named], name: str, actor: Actor) -> Named:
    """An erased one has lost its name, but the key store can still say that it went, and why."""
    try:
        found = find(candidates, name)
    except NotFound:
        print_ = _name_print(candidates.model.__name__.lower().encode(), name, actor)
        refuse_if_erased(fingerprints.look_up([print_]).values())
        raise
    refuse_if_erased([found.id])
    return found


def find(candidates: QuerySet[Named], name_or_id: str) -> Named:
    what = candidates.model.__name__.lower()
    name_or_id = check_text(name_or_id, f"{what} name", LONGEST_NAME)
    found = candidates.filter(name=name_or_id).first()
    with suppress(ValueError):
        found = found or candidates.filter(pk=UUID(name_or_id)).first()
    if found is None:
        raise NotFound(f"There is no {what} named {name_or_id}.")
    return found


def provide_space(name: str, *, actor: Actor) -> Space:
    """Find a space by name or id. A new name creates it."""
    with suppress(NotFound):
        return find(Space.objects.filter(tenant_id=actor.tenant_id), name)
    actor.require(Permission.MANAGE_TENANT)
    with transaction.atomic():
        space, made = Space.objects.get_or_create(
            id=_id_for(b"space", name, actor),
            defaults={"tenant_id": actor.tenant_id, "name": name.strip()},
        )
        if made:
            log.record(actor, log.Fact(Event.SPACE_CREATED, "space", space.id))
    return space


def provide_agent(name: str, space_name: str | None = None, *, actor: Actor) -> Agent:
    """Find an agent by name or id. A new name creates it, in the given space."""
    with suppress(NotFound):
        return find(Agent.objects.filter(tenant_id=actor.tenant_id), name)
    actor.require(Permission.MANAGE_TENANT)
    space = provide_space(space_name or DEFAULT_SPACE, actor=actor)
    with transaction.atomic():
        agent, made = Agent.objects.get_or_create(
            id=_id_for(b"agent", name, actor),
            defaults={"tenant_id": actor.tenant_id, "name": name.strip(), "space": space},
        )
        if made:
            log.record(actor, log.Fact(Event.AGENT_CREATED, "agent", agent.id, space_id=space.id))
    return agent


def _id_for(kind: bytes, name: str, actor: Actor) -> UUID:
    """The key store remembers each name's id, so a hold still fits what a restore dropped."""
    print_ = _name_print(kind, name, actor)
    return fingerprints.claim_living(actor.tenant_id, [print_])[print_]


def _name_print(kind: bytes, name: str, actor: Actor) -> UUID:
    return TenantKeys(actor.tenant_id).fingerprint(kind, name.strip().encode())
