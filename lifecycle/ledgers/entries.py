"""Adding to the ledgers, in the transaction of what an entry tells of, and listing them."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import QuerySet

from lifecycle import clock, jsontext, sql
from lifecycle.access.actor import Actor
from lifecycle.catalog.models import Place
from lifecycle.evidence.models import LIFETIME
from lifecycle.ids import new_id
from lifecycle.jsontext import Json
from lifecycle.keystore.root import TenantKeys
from lifecycle.ledgers.models import Ledger, LedgerEntry
from lifecycle.tenants.visibility import of_agents

# How far back a runtime's own time for an entry may lie.
OLDEST = LIFETIME
_ADD = """
    INSERT INTO lifecycle_ledgerentry (
        tenant_id, id, ledger, event, at, space_id, agent_id, run_id, trace_id, subject_id,
        provider, model, currency, input_tokens, output_tokens, cost_micros, duration_ms
    ) SELECT %s, id, ledger, event, at, space_id, agent_id, run_id, trace_id, subject_id,
        coalesce(provider, ''), coalesce(model, ''), coalesce(currency, ''),
        coalesce(input_tokens, 0), coalesce(output_tokens, 0), coalesce(cost_micros, 0),
        coalesce(duration_ms, 0)
    FROM jsonb_populate_recordset(NULL::lifecycle_ledgerentry, %s::jsonb)
    ON CONFLICT DO NOTHING RETURNING 1
"""


def id_for(tenant: TenantKeys, reporter_id: UUID | None, kind: str, name: str) -> UUID:
    """The same each time that a reporter gives this name, so that it is counted once."""
    return tenant.fingerprint(b"evidence", f"{reporter_id}:{kind}:{name}".encode())


def add(tenant_id: UUID, entries: Sequence[Json]) -> None:
    """Each has columns of a LedgerEntry. One whose id is known adds nothing."""
    if entries:
        sql.run(_ADD, [tenant_id, jsontext.encode(entries).decode()])


def add_activity(
    place: Place,
    event: str,
    subject_id: UUID,
    run_id: UUID | None,
    since: datetime | None,
    *,
    ledger: Ledger = Ledger.ACTIVITY,
    provider: str = "",
) -> None:
    """For something that has just ended."""
    now = clock.now()
    entry = {
        "id": new_id(),
        "ledger": ledger,
        "event": event,
        "at": now,
        "subject_id": subject_id,
        "run_id": run_id,
        "provider": provider,
        "duration_ms": max((now - (since or now)) // timedelta(milliseconds=1), 0),
    }
    add(place.tenant_id, [entry | place._asdict()])


def list_entries(
    ledger: str,
    agent: str | None = None,
    run_id: UUID | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    model: str | None = None,
    *,
    actor: Actor,
) -> QuerySet[LedgerEntry]:
    """Newest first. An agent sees its own."""
    wanted = {"ledger": ledger, "run_id": run_id, "at__gte": since, "at__lt": until, "model": model}
    found = of_agents(LedgerEntry.objects.all(), agent, actor=actor)
    found = found.filter(**{name: value for name, value in wanted.items() if value})
    return found.prefetch_related("agent").order_by("-at", "-id")
