"""Entering what spans spent in the cost ledger."""

from collections.abc import Sequence

from lifecycle import clock, sql
from lifecycle.catalog.models import Place
from lifecycle.jsontext import Json
from lifecycle.keystore.root import TenantKeys
from lifecycle.ledgers import entries
from lifecycle.ledgers.handovers import hand_over_runs
from lifecycle.ledgers.models import Ledger
from lifecycle.telemetry.attributes import spent_by

# The span that names a run may come before those that spent, or after them.
_ATTRIBUTE = """
    UPDATE lifecycle_ledgerentry e SET run_id = named.run_id
    FROM unnest(%(traces)s::uuid[]) AS trace(id), LATERAL (
        SELECT run_id FROM lifecycle_tracerecord
        WHERE trace_id = trace.id AND agent_id = %(agent)s AND run_id IS NOT NULL LIMIT 1
    ) named
    WHERE e.trace_id = ANY(%(traces)s::uuid[]) AND e.trace_id = trace.id
        AND e.agent_id = %(agent)s AND e.run_id IS NULL
    RETURNING e.run_id
"""


def charge_spans(spans: Sequence[Json], place: Place) -> None:
    """Call it in the transaction that stored them. A span that comes again is charged once."""
    tenant, now, charges = TenantKeys(place.tenant_id), clock.now(), []
    for span in spans:
        if spent := spent_by(said := span["attributes"]):
            name = f"{span['trace_id']}:{span['span_id']}"
            charges.append(
                {
                    "id": entries.id_for(tenant, place.agent_id, Ledger.COST, name),
                    "ledger": Ledger.COST,
                    "event": "span",
                    "at": span["started_at"]
                    if now - entries.OLDEST < span["started_at"] < now
                    else now,
                    "space_id": place.space_id,
                    "agent_id": place.agent_id,
                    "run_id": span["run_id"],
                    "trace_id": span["trace_id"],
                    "provider": said.get("provider", ""),
                    "model": said.get("model", ""),
                    "currency": "USD",
                    "duration_ms": span["microseconds"] // 1000,
                    **spent,
                }
            )
    entries.add(place.tenant_id, charges)
    traces = {one["trace_id"] for one in (*charges, *(span for span in spans if span["run_id"]))}
    if traces:
        named = sql.run(_ATTRIBUTE, {"traces": list(traces), "agent": place.agent_id})
        hand_over_runs(
            {*(row[0] for row in named), *(one["run_id"] for one in charges if one["run_id"])}
        )
