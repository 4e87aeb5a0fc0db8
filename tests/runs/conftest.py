from datetime import datetime
from uuid import uuid4

import pytest

from lifecycle import clock
from lifecycle.runs.requests import list_slots
from lifecycle.runs.schedules import create_schedule


@pytest.fixture
def go_to(wait):
    return lambda at: wait(seconds=(datetime.fromisoformat(at) - clock.now()).total_seconds())


@pytest.fixture
def plan(acme, go_to):
    """By default an hourly schedule, made at half past."""

    def plan(cron="0 * * * *", timezone="UTC", at="2040-06-01T00:30Z", **options):
        go_to(at)
        acme.actor("agent")
        return create_schedule("agent", cron, timezone, **options, actor=acme.owner)

    return plan


def decisions(acme, schedule):
    """Oldest first."""
    return [run.error or run.status for run in list_slots(schedule.id, actor=acme.owner)][::-1]


def send_spans(acme, *spans, agent="agent"):
    """One trace, whose id this gives. Its spans are numbered from 1."""
    trace_id = uuid4()
    spans = [
        {"traceId": trace_id.hex, "spanId": f"{n:016x}", "name": f"step{n}", **one}
        for n, one in enumerate(spans, 1)
    ]
    answer = acme.api(agent).post(
        "/v1/traces", {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}
    )
    assert answer.status_code == 200, answer.text
    return trace_id
