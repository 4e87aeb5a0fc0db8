from datetime import datetime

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
