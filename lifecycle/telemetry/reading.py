"""Finding spans and logs, and laying a trace out."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import QuerySet

from lifecycle.access.actor import Actor
from lifecycle.errors import NotFound
from lifecycle.runs.requests import get_run
from lifecycle.telemetry.attributes import spent_by
from lifecycle.telemetry.models import Signal, TraceRecord
from lifecycle.tenants.visibility import of_living_agents

MOST_SHOWN = 1000


class Bar(NamedTuple):
    span: TraceRecord
    depth: int
    # As percentages of the whole.
    offset: float
    width: float


class Waterfall(NamedTuple):
    # Each after its parent.
    bars: list[Bar]
    logs: list[TraceRecord]
    # Of the spans that are shown.
    spent: dict[str, int]
    is_cut: bool


def list_records(
    signal: str | None = None,
    trace_id: UUID | None = None,
    run_id: UUID | None = None,
    agent: str | None = None,
    failed: bool = False,
    *,
    actor: Actor,
) -> QuerySet[TraceRecord]:
    """Last to arrive first. An agent sees its own. A run has each trace that names it."""
    records = of_living_agents(TraceRecord.objects.all(), agent, actor=actor)
    if run_id:
        records = records.filter(agent=get_run(run_id, actor=actor).agent)
        naming = records.filter(run_id=run_id)
        trace_ids = set(naming.exclude(trace_id=None).values_list("trace_id", flat=True))
        records = records.filter(trace_id__among=trace_ids) | naming
    wanted = {"signal": signal, "trace_id": trace_id, "failed": failed}
    records = records.filter(**{name: value for name, value in wanted.items() if value})
    return records.prefetch_related("agent").order_by("-created_at", "-id")


def get_trace(trace_id: UUID, *, actor: Actor) -> Waterfall:
    found = waterfall(list_records(trace_id=trace_id, actor=actor))
    if not (found.bars or found.logs):
        raise NotFound("No trace has that id. It may have expired.")
    return found


def waterfall(records: QuerySet[TraceRecord]) -> Waterfall:
    spans, logs = (
        list(records.filter(signal=signal).order_by(order, "id")[: MOST_SHOWN + 1])
        for signal, order in ((Signal.SPAN, "started_at"), (Signal.LOG, "-started_at"))
    )
    is_cut, spans = max(len(spans), len(logs)) > MOST_SHOWN, spans[:MOST_SHOWN]
    spent: Counter[str] = Counter()
    for one in spans:
        spent.update(spent_by(one.attributes))
    return Waterfall(list(_bars(spans)), logs[:MOST_SHOWN][::-1], dict(spent), is_cut)


def _bars(spans: list[TraceRecord]) -> Iterator[Bar]:
    """A span whose parent is missing, or is its own descendant, stands at the top."""
    if not spans:
        return
    children, known = defaultdict(list), {(one.trace_id, one.span_id) for one in spans}
    for one in spans:
        children[one.trace_id, one.parent_id].append(one)
    start = spans[0].started_at
    whole = max(map(_end, spans)) - start or timedelta(microseconds=1)
    roots = [one for one in spans if (one.trace_id, one.parent_id) not in known]
    waiting, seen = [(one, 0) for one in reversed(roots + spans)], set()
    while waiting:
        span, depth = waiting.pop()
        if span.pk not in seen:
            seen.add(span.pk)
            shares = (span.started_at - start) / whole, (_end(span) - span.started_at) / whole
            yield Bar(span, depth, *(100 * one for one in shares))
            waiting += [(one, depth + 1) for one in reversed(children[span.trace_id, span.span_id])]


def _end(span: TraceRecord) -> datetime:
    return span.started_at + timedelta(microseconds=span.microseconds)
