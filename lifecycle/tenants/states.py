"""Suspending a tenant and pausing an agent. Both refuse writes and delete nothing."""

from uuid import UUID

from lifecycle.access.actor import Actor, Permission
from lifecycle.audit.events import Event
from lifecycle.audit.log import Fact
from lifecycle.errors import NotAllowed
from lifecycle.journal.decisions import decide
from lifecycle.journal.entries import Applying, Entry
from lifecycle.tenants.directory import find
from lifecycle.tenants.models import Agent, AgentState, Tenant, TenantState


class TenantStateSet(Entry, tag="tenant.state"):
    state: TenantState

    def apply(self, to: Applying) -> None:
        tenant = Tenant.objects.filter(pk=to.tenant_id).exclude(state=self.state)
        if tenant.update(state=self.state):
            to.audit(Fact(Event.STATE_SET, "tenant", to.tenant_id, to_state=self.state))


class AgentStateSet(Entry, tag="agent.state"):
    agent_id: UUID
    state: AgentState

    def apply(self, to: Applying) -> None:
        if (
            Agent.objects.filter(pk=self.agent_id)
            .exclude(state=self.state)
            .update(state=self.state)
        ):
            to.audit(Fact(Event.STATE_SET, "agent", self.agent_id, to_state=self.state))


def set_tenant_state(state: TenantState, *, actor: Actor) -> Tenant:
    actor.require(Permission.MANAGE_TENANT)
    decide(actor, lambda: TenantStateSet(state))
    return Tenant.objects.get(pk=actor.tenant_id)


def set_agent_state(name: str, state: AgentState, *, actor: Actor) -> Agent:
    actor.require(Permission.MANAGE_AGENTS)
    agent = find(Agent.objects.filter(tenant_id=actor.tenant_id), name)
    decide(actor, lambda: AgentStateSet(agent.id, state))
    agent.refresh_from_db()
    return agent


def admit(tenant_state: str, agent_state: str | None) -> None:
    """Refuse new content unless the tenant, and the agent if there is one, are active."""
    if tenant_state != TenantState.ACTIVE:
        raise NotAllowed(
            "This tenant is suspended, so it takes no writes.", code="tenant_suspended"
        )
    if agent_state not in (None, AgentState.ACTIVE):
        raise NotAllowed("This agent is paused, so it takes no writes.", code="agent_paused")
