"""Claims, leases, and how long runs stay."""

import pytest

from lifecycle.catalog.states import trash
from lifecycle.errors import Conflict, InvalidInput, NotAllowed, NotFound
from lifecycle.runs.claims import claim, heartbeat, settle
from lifecycle.runs.models import Run, Schedule
from lifecycle.runs.requests import cancel_run, list_runs, rerun, run_now
from lifecycle.runs.schedules import create_schedule, edit_schedule
from lifecycle.runs.slots import keep_time
from lifecycle.tenants.directory import provide_agent
from lifecycle.tenants.states import set_state
from tests.support.backups import back_up
from tests.support.servers import Background


def test_eight_claimers_never_share_a_slot(acme, plan, wait):
    for _ in range(30):
        plan()
    wait(minutes=31)
    agent = acme.agent

    claimers = [Background(lambda: [*iter(lambda: claim(actor=agent), None)]) for _ in range(8)]

    claimed = [(run.schedule_id, run.slot) for one in claimers for run in one.outcome()]
    assert len(claimed) == len(set(claimed)) == Run.objects.count() == 30


@pytest.mark.parametrize(("on_crash", "retries"), [("skip", 0), ("retry_once", 1)])
def test_a_lease_that_ends_abandons_its_run(acme, plan, wait, on_crash, retries):
    plan(on_crash=on_crash)
    wait(minutes=31)
    run = claim(actor=acme.agent)
    for _ in range(2):
        wait(seconds=50)
        assert heartbeat(run.id, actor=acme.agent).status == "running"
    wait(seconds=61)

    with pytest.raises(Conflict, match="is abandoned"):
        settle(run.id, "completed", actor=acme.agent)

    for _ in range(retries):
        again = claim(actor=acme.agent)
        assert (again.cause, again.slot, again.repeats_id) == ("retry", run.slot, run.id)
    wait(seconds=61)
    assert claim(actor=acme.agent) is None
    assert [one.status for one in Run.objects.all()] == ["abandoned"] * (1 + retries)


def test_a_cancelled_run_takes_no_report_and_can_be_run_again(acme, plan):
    run = run_now(plan().id, actor=acme.owner)
    with pytest.raises(Conflict, match="is queued"):
        heartbeat(run.id, actor=acme.agent)
    claim(actor=acme.agent)
    cancel_run(run.id, actor=acme.owner)
    with pytest.raises(Conflict, match="is cancelled"):
        heartbeat(run.id, actor=acme.agent)

    again = rerun(run.id, actor=acme.owner)

    assert claim(actor=acme.actor("agent2")) is None
    assert claim(actor=acme.agent).id == again.id
    with pytest.raises(InvalidInput, match="`error` is a name"):
        settle(again.id, "failed", error="Ann's card was declined", actor=acme.agent)
    with pytest.raises(NotFound, match="no such conversation"):
        heartbeat(again.id, conversation_id=acme.talk("x", agent="agent2"), actor=acme.agent)
    first, second = (settle(again.id, "failed", error="declined", actor=acme.agent) for _ in "12")
    assert (first.error, first.finished_at) == ("declined", second.finished_at)
    with pytest.raises(Conflict, match="ended already"):
        cancel_run(again.id, actor=acme.owner)


def test_a_paused_agent_claims_nothing(acme, plan):
    schedule = plan()
    run_now(schedule.id, actor=acme.owner)
    set_state(schedule.agent, "paused", actor=acme.owner)
    with pytest.raises(NotAllowed, match="agent is paused"):
        claim(actor=acme.agent)


def test_a_run_ends_with_its_conversation_or_else_by_age_unless_held(acme, plan, later):
    schedule = plan(draft=True)
    kept, erased = acme.talk("kept"), acme.talk("erased")
    for chat in (kept, erased, None):
        run_now(schedule.id, actor=acme.owner)
        settle(claim(actor=acme.agent).id, "completed", conversation_id=chat, actor=acme.agent)

    acme.erase(erased)
    assert {run.conversation_id for run in Run.objects.all()} == {kept, None}
    later(days=181)
    assert [run.conversation_id for run in Run.objects.all()] == [kept]

    cancel_run(run_now(schedule.id, actor=acme.owner).id, actor=acme.owner)
    acme.hold("agent:agent")
    later(days=181)
    assert Run.objects.count() == 2


def test_erasing_an_agent_takes_its_schedules_and_runs_and_no_others(acme, plan, wait):
    plan()
    acme.actor("agent2")
    bystander = create_schedule("agent2", "0 * * * *", actor=acme.owner)
    wait(hours=2)
    keep_time()
    assert Run.objects.count() == 4

    acme.erase("agent:agent")

    assert list(Schedule.objects.all()) == [bystander]
    assert [run.schedule for run in Run.objects.all()] == [bystander] * 2


def test_an_export_is_listed_as_a_run(acme):
    acme.export(acme.talk("x"))
    (run,) = list_runs(actor=acme.owner)
    assert (run.kind, run.cause, run.status) == ("export", "manual", "completed")
    assert acme.api("auditor").get("/v1/runs").json()["data"][0]["agent"] is None


@pytest.mark.parametrize(
    ("held", "erased"), [("agent:far", "space:big"), ("space:big", "agent:far")]
)
def test_a_hold_keeps_the_runs_of_an_agent_that_has_nothing_else(acme, held, erased):
    provide_agent("far", "big", actor=acme.owner)
    run_now(create_schedule("far", "0 * * * *", actor=acme.owner).id, actor=acme.owner)
    acme.hold(held)

    assert (acme.erase(erased).status, Run.objects.count()) == ("blocked", 1)


def test_a_restore_hands_out_nothing_again_and_shows_nothing_erased(acme, plan):
    schedule, other = plan(draft=True), acme.actor("agent2")
    run = run_now(schedule.id, actor=acme.owner)
    run_now(create_schedule("agent2", "0 * * * *", actor=acme.owner).id, actor=acme.owner)
    put_back = back_up()
    cancel_run(run.id, actor=acme.owner)
    acme.erase("agent:agent2")

    put_back()

    assert Run.objects.filter(agent_id=other.agent_id).exists()
    assert [one["agent"] for one in acme.api("owner").get("/v1/runs").json()["data"]] == ["agent"]
    acme.settle()
    assert (claim(actor=acme.agent), Run.objects.get().error) == (None, "restored")


def test_a_run_keeps_its_task_and_settles_into_a_trashed_conversation(acme, plan):
    schedule, chat = plan(task="digest"), acme.talk("x")
    run = run_now(schedule.id, actor=acme.owner)
    edit_schedule(schedule.id, task="purge", actor=acme.owner)
    claim(actor=acme.agent)
    trash(chat, actor=acme.owner)
    set_state(schedule.agent, "paused", actor=acme.owner)
    with pytest.raises(NotAllowed, match="agent is paused"):
        heartbeat(run.id, actor=acme.agent)

    done = settle(run.id, "completed", conversation_id=chat, actor=acme.agent)

    assert (done.task, done.conversation_id) == ("digest", chat)
