"""Noting that a run's calls to models were dispatches of its conversation."""

from collections.abc import Collection
from uuid import UUID

from lifecycle import sql

# The lock makes an erasure of the conversation wait for these rows, and then find them.
_OF_RUNS = """
    WITH run AS (
        SELECT r.id, r.agent_id, n.id AS node_id FROM lifecycle_run r
        JOIN lifecycle_node n ON n.id = r.conversation_id AND n.state <> 'erased'
        WHERE r.id = ANY(%s::uuid[]) FOR SHARE OF n
    )
    INSERT INTO lifecycle_handover (tenant_id, id, node_id, way, processor, at)
    SELECT e.tenant_id, e.id, run.node_id, 'provider_dispatch',
        coalesce(nullif(e.provider, ''), e.model), e.at
    FROM run JOIN lifecycle_ledgerentry e ON e.run_id = run.id AND e.agent_id = run.agent_id
    WHERE e.ledger = 'cost' ON CONFLICT DO NOTHING RETURNING 1
"""


def hand_over_runs(run_ids: Collection[UUID | str]) -> None:
    """Call it whenever these runs get a cost entry, or their conversation."""
    if run_ids:
        sql.run(_OF_RUNS, [[*map(str, run_ids)]])
