"""Every slot gets one recorded decision."""

import pytest

from lifecycle.catalog.states import restore, trash
from lifecycle.errors import Conflict, InvalidInput, NotFound
from lifecycle.runs import slots
from lifecycle.runs.claims import claim, settle
from lifecycle.runs.models import Schedule, ScheduleState
from lifecycle.runs.requests import backfill, list_slots, run_now
from lifecycle.runs.schedules import edit_schedule, set_schedule_state, standings
from lifecycle.runs.slots import keep_time
from lifecycle.tenants.states import set_state
from tests.runs.conftest import decisions
from tests.support.backups import back_up
from tests.support.servers import Background


@pytest.mark.parametrize(
    ("zone", "cron", "day", "expected"),
    [
        ("America/New_York", "30 1 * * *", "2040-03-11", ["06:30"]),
        ("America/New_York", "30 2 * * *", "2040-03-11", ["07:00"]),
        ("America/New_York", "30 1 * * *", "2040-11-04", ["05:30"]),
        ("America/New_York", "30 2 * * *", "2040-11-04", ["07:30"]),
        ("Europe/London", "30 1,2 * * *", "2040-03-25", ["01:00", "01:30"]),
        ("Europe/London", "30 1,2 * * *", "2040-10-28", ["00:30", "02:30"]),
        ("Europe/London", "0,30 1,2 * * *", "2040-03-25", ["01:00", "01:30"]),
        ("America/New_York", "30 * * * *", "2040-11-04", [f"0{h}:30" for h in range(9)]),
    ],
)
def test_two_workers_record_each_slot_once_when_the_clocks_change(
    acme, plan, wait, zone, cron, day, expected
):
    schedule = plan(cron, zone, at=f"{day}T00:05Z")
    for _ in range(9):
        wait(hours=1)
        for worker in [Background(keep_time), Background(keep_time)]:
            assert worker.outcome() is None

    found = list_slots(schedule.id, actor=acme.owner).reverse()
    assert [f"{run.slot:%H:%M}" for run in found] == expected


def test_a_pause_an_outage_and_an_idle_runtime_each_leave_their_reason(
    acme, plan, wait, monkeypatch
):
    monkeypatch.setattr(slots, "_AT_ONCE", 2)
    schedule = plan()
    wait(hours=2, minutes=31)
    keep_time()
    assert decisions(acme, schedule) == ["missed", "missed", "queued"]
    wait(hours=1)
    keep_time()
    set_schedule_state(schedule.id, ScheduleState.PAUSED, actor=acme.owner)
    wait(hours=3)
    set_schedule_state(schedule.id, ScheduleState.ENABLED, actor=acme.owner)
    assert claim(actor=acme.agent) is None
    wait(hours=1)
    settle(claim(actor=acme.agent).id, "completed", actor=acme.agent)

    assert decisions(acme, schedule)[2:] == ["unclaimed", *["paused"] * 4, "completed"]
    (standing,) = standings([schedule])
    assert standing.skipped == {"missed": 2, "unclaimed": 1, "paused": 4}
    assert (standing.success_rate, standing.last_decision.status) == (1, "completed")


def test_the_worker_records_slots_and_leaves_queued_runs_to_runtimes(acme, plan, wait, heartbeat):
    schedule = plan()
    wait(minutes=31)
    heartbeat()
    heartbeat()
    assert decisions(acme, schedule) == ["queued"]


def test_a_disabled_schedule_has_no_slots_and_an_edit_changes_only_later_ones(acme, plan, wait):
    schedule = plan(draft=True)
    wait(hours=5)
    set_schedule_state(schedule.id, ScheduleState.ENABLED, actor=acme.owner)
    wait(hours=2)
    edit_schedule(schedule.id, cron="0 0 1 1 *", actor=acme.owner)
    wait(hours=5)
    set_schedule_state(schedule.id, ScheduleState.DELETED, actor=acme.owner)
    wait(days=400)
    keep_time()

    assert decisions(acme, schedule) == ["missed", "missed"]
    with pytest.raises(Conflict, match="was deleted"):
        run_now(schedule.id, actor=acme.owner)


def test_a_paused_agent_and_a_trashed_conversation_skip_their_slots(acme, plan, wait):
    chat = acme.talk("digest")
    schedule = plan(conversation_id=chat)
    set_state(schedule.agent, "paused", actor=acme.owner)
    wait(minutes=31)
    keep_time()
    set_state(schedule.agent, "active", actor=acme.owner)
    wait(hours=1)
    keep_time()
    trash(chat, actor=acme.owner)
    assert claim(actor=acme.agent) is None
    wait(hours=1)
    keep_time()
    restore(chat, actor=acme.owner)
    wait(hours=1)

    assert claim(actor=acme.agent).conversation_id == chat
    assert decisions(acme, schedule) == ["agent_paused", *["conversation_trashed"] * 2, "claimed"]


def test_a_missed_slot_is_backfilled_once_and_keeps_its_decision(acme, plan, wait):
    schedule = plan()
    slot = schedule.next_slot
    with pytest.raises(NotFound, match="no slot at that time"):
        backfill(schedule.id, slot, actor=acme.owner)
    wait(hours=1)

    made = backfill(schedule.id, slot, actor=acme.owner)

    assert (claim(actor=acme.agent).id, made.slot, decisions(acme, schedule)) == (
        made.id,
        slot,
        ["missed"],
    )
    with pytest.raises(Conflict, match="was backfilled"):
        backfill(schedule.id, slot, actor=acme.owner)


def test_a_pause_outlasts_a_restore(acme, plan, wait):
    schedule, put_back = plan(), back_up()
    set_schedule_state(schedule.id, ScheduleState.PAUSED, actor=acme.owner)
    put_back()
    assert Schedule.objects.get().state == "enabled"
    wait(minutes=31)

    keep_time()

    assert decisions(acme, schedule) == ["paused"]


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"cron": "* * * * * *"}, "five fields"),
        ({"cron": "61 * * * *"}, "bad minute"),
        ({"cron": "0 0 31 2 *"}, "bad day"),
        ({"cron": "0 0 */31 2 MON#5"}, "no date that comes"),
        ({"timezone": "../etc/passwd"}, "time zone such as"),
        ({"task": "Tell Ann her results"}, "such as daily-digest"),
    ],
)
def test_a_bad_definition_is_refused_with_its_cause(plan, given, said):
    with pytest.raises(InvalidInput, match=said):
        plan(**given)
    assert not Schedule.objects.exists()
