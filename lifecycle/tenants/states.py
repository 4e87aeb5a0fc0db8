"""The states of tenants, spaces and agents. None of these changes deletes anything."""

from uuid import UUID

from lifecycle.access.actor import Actor, Permission
from lifecycle.access.models import Token
from lifecycle.audit.events import Event
from lifecycle.audit.log import Fact
from lifecycle.channels.cutting import cut, destroy_credentials
from lifecycle.channels.models import Endpoint
from lifecycle.errors import Conflict
from lifecycle.journal.decisions import decide
from lifecycle.journal.entries import Applying, Entry
from lifecycle.tenants.models import (
    Agent,
    AgentState,
    Binding,
    Space,
    SpaceState,
    Tenant,
    TenantState,
)

Ancestor = Tenant | Space | Agent

# What each surface calls the move to each state.
TENANT_VERBS = {"suspend": TenantState.SUSPENDED, "resume": TenantState.ACTIVE}
SPACE_VERBS = {
    "detach": SpaceState.DETACHED,
    "archive": SpaceState.ARCHIVED,
    "resume": SpaceState.ACTIVE,
}
AGENT_VERBS = {
    "pause": AgentState.PAUSED,
    "resume": AgentState.ACTIVE,
    "archive": AgentState.ARCHIVED,
    "revoke": AgentState.REVOKED,
}

# The states that people can move each to, from each state. The rest belong to erasure and binding.
_MOVES: dict[type[Ancestor], dict[str, tuple[str, ...]]] = {
    Tenant: {
        TenantState.ACTIVE: (TenantState.SUSPENDED,),
        TenantState.SUSPENDED: (TenantState.ACTIVE,),
    },
    Space: {
        SpaceState.BOUND: (SpaceState.DETACHED, SpaceState.ARCHIVED),
        SpaceState.ACTIVE: (SpaceState.DETACHED, SpaceState.ARCHIVED),
        SpaceState.DETACHED: (SpaceState.ACTIVE, SpaceState.ARCHIVED),
        SpaceState.ARCHIVED: (SpaceState.ACTIVE,),
    },
    Agent: {
        AgentState.ACTIVE: (AgentState.PAUSED, AgentState.ARCHIVED, AgentState.REVOKED),
        AgentState.PAUSED: (AgentState.ACTIVE, AgentState.ARCHIVED, AgentState.REVOKED),
        AgentState.ARCHIVED: (AgentState.ACTIVE, AgentState.REVOKED),
    },
}


def kind_of(ancestor: Ancestor) -> str:
    return type(ancestor).__name__.lower()


def next_states(ancestor: Ancestor) -> tuple[str, ...]:
    return _MOVES[type(ancestor)].get(ancestor.state, ())


def check_move(ancestor: Ancestor, state: str, *, actor: Actor) -> bool:
    """Refuse a move that can't be made. False if it is in that state already."""
    is_tenant = isinstance(ancestor, Tenant)
    actor.require(Permission.MANAGE_TENANT if is_tenant else Permission.MANAGE_AGENTS)
    if state != ancestor.state and state not in next_states(ancestor):
        raise Conflict(
            f"This {kind_of(ancestor)} is {ancestor.state}, so it can't become {state}.",
            code="wrong_state",
        )
    return state != ancestor.state


def move(to: Applying, model: type[Ancestor], subject_id: UUID, state: str) -> None:
    """Write a state and its audit record, inside a decision."""
    rows = model.objects.filter(pk=subject_id)
    for row in rows.exclude(state=state):
        rows.update(state=state)
        to.audit(Fact(Event.STATE_SET, kind_of(row), subject_id, row.state, state))
    if model is Agent and state in (AgentState.REVOKED, AgentState.ERASED):
        tokens = Token.objects.filter(agent_id=subject_id, revoked_at=None)
        to.audit(*(Fact(Event.TOKEN_REVOKED, "token", t.id, agent_id=subject_id) for t in tokens))
        tokens.update(revoked_at=to.at)
        cut(to, Endpoint.objects.filter(agent_id=subject_id))
    if model is Space and state in (SpaceState.DETACHED, SpaceState.ERASED):
        Binding.objects.filter(space_id=subject_id).delete()


class TenantStateSet(Entry, tag="tenant.state"):
    state: TenantState

    def apply(self, to: Applying) -> None:
        move(to, Tenant, to.tenant_id, self.state)


class SpaceStateSet(Entry, tag="space.state"):
    space_id: UUID
    state: SpaceState

    def apply(self, to: Applying) -> None:
        move(to, Space, self.space_id, self.state)


class AgentStateSet(Entry, tag="agent.state"):
    agent_id: UUID
    state: AgentState

    def apply(self, to: Applying) -> None:
        move(to, Agent, self.agent_id, self.state)

    def commit_keys(self, to: Applying) -> None:
        destroy_credentials(to, Endpoint.objects.filter(agent_id=self.agent_id))


def set_state(ancestor: Ancestor, state: str, *, actor: Actor) -> Ancestor:
    """Revoking an agent cuts its tokens and endpoints at once, and can't be undone."""

    def check() -> Entry | None:
        ancestor.refresh_from_db()
        return _entry(ancestor, state) if check_move(ancestor, state, actor=actor) else None

    decide(actor, check)
    ancestor.refresh_from_db()
    return ancestor


def _entry(ancestor: Ancestor, state: str) -> Entry:
    match ancestor:
        case Tenant():
            return TenantStateSet(TenantState(state))
        case Space():
            return SpaceStateSet(ancestor.id, SpaceState(state))
        case Agent():
            return AgentStateSet(ancestor.id, AgentState(state))
