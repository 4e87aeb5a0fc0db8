"""Whether a place takes writes."""

from collections.abc import Collection
from typing import NamedTuple
from uuid import UUID

from lifecycle import sql
from lifecycle.catalog.models import Place
from lifecycle.errors import NotAllowed
from lifecycle.tenants.models import AgentState, SpaceState, TenantState

_LOCK_ANCESTORS = """
    WITH t AS (SELECT state, erasure_id FROM lifecycle_tenant WHERE id = %(tenant)s FOR SHARE),
        s AS (SELECT state, erasure_id FROM lifecycle_space WHERE id = %(space)s FOR SHARE),
        a AS (SELECT state, erasure_id FROM lifecycle_agent WHERE id = %(agent)s FOR SHARE),
        p AS (SELECT erasure_id FROM lifecycle_person WHERE id = ANY(%(people)s::uuid[]) FOR SHARE)
    SELECT (SELECT state FROM t), (SELECT state FROM s), (SELECT state FROM a), (
        SELECT count(erasure_id) FROM (
            SELECT erasure_id FROM t UNION ALL SELECT erasure_id FROM s
            UNION ALL SELECT erasure_id FROM a UNION ALL SELECT erasure_id FROM p
        ) fences
    ), (SELECT count(*) FROM p)
"""
# The states of a node `n`'s ancestors, as SQL columns in the order of `States`.
STATES_OF_NODE = """
    (SELECT state FROM lifecycle_tenant WHERE id = n.tenant_id),
    (SELECT state FROM lifecycle_space WHERE id = n.space_id),
    (SELECT state FROM lifecycle_agent WHERE id = n.agent_id)
"""
_CLOSED_SPACES = (SpaceState.ARCHIVED, SpaceState.ERASED)


class States(NamedTuple):
    tenant: str
    space: str | None
    agent: str | None


def admit(states: States) -> None:
    """Each refusal has its own code, such as `tenant_suspended` or `agent_paused`."""
    for what, state, closed in (
        ("tenant", states.tenant, states.tenant != TenantState.ACTIVE),
        ("space", states.space, states.space in _CLOSED_SPACES),
        ("agent", states.agent, states.agent not in (None, AgentState.ACTIVE)),
    ):
        if closed:
            raise NotAllowed(
                f"This {what} is {state}, so it takes no writes.", code=f"{what}_{state}"
            )


def lock_ancestors(place: Place, person_ids: Collection[UUID] = (), *, growing: bool) -> int:
    """Check that the place takes writes, and keep it so until this transaction ends.

    A write is `growing` if it adds a node or a key, which a submitted erasure forbids. Gives
    how many of the people have a row.
    """
    tenant_id, space_id, agent_id = place
    ((*states, fences, people),) = sql.run(
        _LOCK_ANCESTORS,
        {"tenant": tenant_id, "space": space_id, "agent": agent_id, "people": list(person_ids)},
    )
    admit(States(*states))
    if growing and fences:
        raise fenced()
    return int(people)


def fenced() -> NotAllowed:
    return NotAllowed(
        "An erasure was requested for this person, agent, space or tenant, so it takes nothing "
        "new.",
        code="fenced",
    )
