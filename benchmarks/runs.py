"""Claiming runs and listing them, with a short history and with ten times that."""

from collections.abc import Iterator
from functools import partial

from benchmarks.measures import Row, typical
from benchmarks.vak import Vak

_TIMES = 200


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
        for name in ("runs", "schedules"):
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
