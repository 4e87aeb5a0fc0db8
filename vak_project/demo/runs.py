"""The demo's schedules, and a week of their runs. Their timings and traces are made up."""

from datetime import timedelta
from uuid import UUID

from lifecycle import clock, jsontext
from lifecycle.access.actor import Actor
from lifecycle.runs import claims, requests, schedules
from lifecycle.runs.models import OnCrash, RunStatus, Schedule, ScheduleState
from lifecycle.runs.slots import keep_time
from lifecycle.telemetry.intake import take
from lifecycle.telemetry.models import Signal
from vak_project.demo import scripts
from vak_project.demo.cast import Cast, History

_DAYS = 8
_FAILS, _CRASHES, _IS_DOWN = 2, 4, 5


def history(cast: Cast, operator: Actor) -> History:
    return [(0, lambda: _week(cast, operator))]


def _week(cast: Cast, operator: Actor) -> None:
    with clock.shifted(-timedelta(_DAYS)):
        digest = schedules.create_schedule(
            scripts.SUPPORT,
            "30 8 * * *",
            "Europe/London",
            task="open-tickets-digest",
            on_crash=OnCrash.RETRY_ONCE,
            actor=operator,
        )
        stock = schedules.create_schedule(
            scripts.WORKSHOP,
            "0 18 * * MON-FRI",
            "Europe/Berlin",
            task="reorder-parts",
            actor=operator,
        )
        schedules.set_schedule_state(stock.id, ScheduleState.PAUSED, actor=operator)
    for day in range(_DAYS - 1):
        digest.refresh_from_db()
        with clock.shifted((digest.next_slot or clock.now()) - clock.now() + timedelta(seconds=2)):
            _morning(day, digest, cast.agents[scripts.SUPPORT], operator)
    keep_time(tenant_id=operator.tenant_id)


def _morning(day: int, digest: Schedule, agent: Actor, operator: Actor) -> None:
    if day == _IS_DOWN:
        with clock.shifted(timedelta(hours=2)):
            requests.backfill(digest.id, digest.next_slot or clock.now(), actor=operator)
            _work(agent)
    elif day == _CRASHES:
        claims.claim(actor=agent)
        with clock.shifted(timedelta(minutes=2)):
            _work(agent)
    else:
        _work(agent, "helpdesk_timeout" if day == _FAILS else None)


def _work(agent: Actor, error: str | None = None) -> None:
    if run := claims.claim(actor=agent):
        take(Signal.SPAN, _trace(run.id, error), is_json=True, actor=agent)
        with clock.shifted(timedelta(seconds=20)):
            status = RunStatus.FAILED if error else RunStatus.COMPLETED
            claims.settle(run.id, status, error=error, actor=agent)


def _trace(run_id: UUID, error: str | None) -> bytes:
    model = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "example-small"}
    usage = {"gen_ai.usage.input_tokens": "1840", "gen_ai.usage.output_tokens": "212"}
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "list_tickets"}
    steps = [
        ("digest", 0, 20, {"vak.run.id": str(run_id)}),
        ("chat example-small", 0, 4, model | usage),
        ("execute_tool list_tickets", 4, 19 if error else 11, tool),
        *([] if error else [("chat example-small", 11, 19, model | usage)]),
    ]
    start = int(clock.now().timestamp())
    spans = [
        {
            "traceId": run_id.hex,
            "spanId": f"{number:016x}",
            "parentSpanId": f"{int(number > 1):016x}",
            "name": name,
            "startTimeUnixNano": (start + began) * 10**9,
            "endTimeUnixNano": (start + ended) * 10**9,
            "status": {"code": 2 if error and ended > 4 else 0},
            "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in said.items()],
        }
        for number, (name, began, ended, said) in enumerate(steps, 1)
    ]
    return jsontext.encode({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
