"""Claiming runs, listing them and taking spans, with a short history and with ten times that."""

import os
import time
from collections.abc import Callable, Iterator
from functools import partial

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks.measures import Row, typical
from benchmarks.vak import Vak

_TIMES = 200
# As the OpenTelemetry SDK sends them.
_BATCH = 512


def measure(vak: Vak, history: int = 20_000) -> Iterator[Row]:
    """The history is real: slots of each minute, which Vak records as missed."""
    owner, page = partial(vak.call, token=vak.owner_token), vak.sign_in()
    definition = {"agent": vak.call("GET", "/v1/agents", token=vak.owner_token)["data"][0]["name"]}
    asked = owner("POST", "/v1/schedules", definition | {"cron": "0 0 1 1 *", "draft": True})["id"]
    for total, more in ((history, history), (10 * history, 9 * history)):
        past = owner("POST", "/v1/schedules", definition | {"cron": "* * * * *"})["id"]
        with vak.connect() as database:
            database.execute(
                "UPDATE lifecycle_schedule SET next_slot = next_slot - %s * interval '1 minute' "
                "WHERE id = %s",
                [more, past],
            )
        vak.run("schedules", "disable", past)
        with vak.connect() as database:
            database.execute("ANALYZE lifecycle_run")
        vak.reconnect()
        for _ in range(_TIMES):
            owner("POST", f"/v1/schedules/{asked}/run")
        yield from _timed(vak, f"behind {total:,} runs")
        yield from _delivering(vak, definition["agent"], f"bot{total}")
        batches = [_spans() for _ in range(more // _BATCH)]
        post = partial(vak.send, "POST", "/v1/traces", kind="application/x-protobuf")
        took = typical(lambda: post(batches.pop()).read(), len(batches))  # noqa: B023
        yield Row(f"take {_BATCH} spans", "ms", took)
        for name in ("runs", "schedules", "traces", "finops"):
            yield Row(f"the {name} screen", "ms", typical(partial(page, f"/admin/{name}/")))


def _timed(vak: Vak, suffix: str) -> Iterator[Row]:
    claimed: list[str] = []
    claim = partial(vak.call, "POST", "/v1/runs/claim")
    yield Row(f"claim, {suffix}", "ms", typical(lambda: claimed.append(claim()["id"]), _TIMES))
    done = {"status": "completed"}
    settling = typical(lambda: vak.call("POST", f"/v1/runs/{claimed.pop()}/settle", done), _TIMES)
    yield Row("settle", "ms", settling)
    yield Row(
        "find nothing to claim", "ms", typical(partial(vak.fetch, "POST", "/v1/runs/claim"), _TIMES)
    )


def _delivering(vak: Vak, agent: str, endpoint: str) -> Iterator[Row]:
    vak.call(
        "POST",
        "/v1/endpoints",
        {"agent": agent, "channel": "telegram", "name": endpoint},
        token=vak.owner_token,
    )
    post, claimed = partial(vak.call, "POST"), []
    turn = {"conversation": post("/v1/conversations", {"metadata": {"person": "ana"}})["id"]}
    message = turn | {"endpoint": endpoint, "message": "word " * 100}
    calls = {"events": [turn | {"kind": "dispatch", "provider": "example", "cost_micros": 5}]}
    steps: dict[str, Callable[[], object]] = {
        "queue a delivery": lambda: post("/v1/deliveries", message),
        "claim it": lambda: claimed.append(post("/v1/deliveries/claim")["id"]),
        "settle it": lambda: post(
            f"/v1/deliveries/{claimed.pop()}/settle", {"status": "delivered"}
        ),
        "admit a sender": lambda: post(f"/v1/endpoints/{endpoint}/admit", {"sender": "7"}),
        "report a dispatch": lambda: post("/v1/evidence", calls),
        "add an execution": lambda: post("/v1/executions", turn | {"command": "ls"}),
    }
    for name, step in steps.items():
        yield Row(name, "ms", typical(step, _TIMES))


def _spans() -> bytes:
    """Each has a prompt of 2 KB."""
    request, now = ExportTraceServiceRequest(), time.time_ns()
    spans = request.resource_spans.add().scope_spans.add().spans
    said = {"gen_ai.request.model": "small", "gen_ai.input.messages": "word " * 400}
    for _ in range(_BATCH):
        span = spans.add(trace_id=os.urandom(16), span_id=os.urandom(8), name="chat small")
        span.start_time_unix_nano, span.end_time_unix_nano = now, now + 10**9
        span.attributes.add(key="gen_ai.usage.input_tokens").value.int_value = 400
        for key, text in said.items():
            span.attributes.add(key=key).value.string_value = text
    return request.SerializeToString()
