"""Who sees the content-free rows that belong to an agent: its runs, say, or its traces."""

from typing import Any, TypeVar

from django.db.models import Q, QuerySet

from lifecycle.access.actor import Actor, Permission
from lifecycle.tenants.directory import find
from lifecycle.tenants.models import Agent, AgentState, SpaceState

Rows = TypeVar("Rows", bound=QuerySet[Any])


def of_agents(rows: Rows, agent: str | None = None, *, actor: Actor) -> Rows:
    """An agent sees its own, and staff see all, or those of the `agent` that they name."""
    agents, rows = (
        Agent.objects.filter(tenant_id=actor.tenant_id),
        rows.filter(tenant_id=actor.tenant_id),
    )
    if actor.agent_id:
        rows, agents = rows.filter(agent_id=actor.agent_id), agents.filter(pk=actor.agent_id)
    else:
        actor.require(Permission.OVERSEE)
    return rows.filter(agent_id=find(agents, agent).id) if agent else rows


def of_living_agents(rows: Rows, agent: str | None = None, *, actor: Actor) -> Rows:
    """Without what an erasure has yet to purge, as after a restore."""
    rows = of_agents(rows, agent, actor=actor)
    if actor.agent_id:
        return rows
    gone = Q(state=AgentState.ERASED) | Q(space__state=SpaceState.ERASED)
    erased = Agent.objects.filter(gone, tenant_id=actor.tenant_id).values_list("id", flat=True)
    return rows.exclude(agent__in=list(erased))
