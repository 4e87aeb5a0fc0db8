"""What others get while the worker erases a great deal."""

import copy
import json
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median, quantiles
from uuid import uuid4

from benchmarks.measures import Row, erase_verified, receipt_for, seconds
from benchmarks.scale.installs import Sized

_LENGTH = 50
_PAUSE = 0.005
_SAID = {"items": [{"role": "user", "content": "Hello"}]}


def measure(vak: Sized, pool: list[str], messages: int) -> Iterator[Row]:
    """Each row has the figure with the worker idle as its peer. A failed request ends the run."""
    scope = _doomed(vak, pool, messages)
    path = f"/v1/conversations/{vak.call('POST', '/v1/conversations', {})['id']}/items"

    def append() -> float:
        time.sleep(_PAUSE)
        return seconds(partial(vak.call, "POST", path, _SAID))

    idle = [append() for _ in range(min(2000, messages // 10))]
    taken, busy = _during(vak, scope, messages, append)
    yield Row(f"erase {messages:,} messages, confirmation to receipt", "s", taken)
    for name, of in (("median", median), ("p99", _p99)):
        work = f"{name} of {len(busy):,} appends to that tenant meanwhile"
        yield Row(work, "ms", 1000 * of(busy), 1000 * of(idle))

    scope = _doomed(vak, pool, messages)
    alone = [_small_erasure(vak) for _ in range(9)]
    _, behind = _during(vak, scope, messages, partial(_small_erasure, vak))
    for name, figure in (("median", median(behind)), ("slowest", max(behind))):
        work = f"{name} of {len(behind)} erasures of a small tenant's, behind another as large"
        yield Row(work, "ms", 1000 * figure, 1000 * median(alone))


def _p99(times: list[float]) -> float:
    return quantiles(times, n=100, method="inclusive")[-1] if len(times) > 1 else times[0]


def _doomed(vak: Sized, pool: list[str], messages: int) -> str:
    """Import a new agent's conversations, and give its scope."""
    agent, draw, file = uuid4().hex, random.Random(0), vak.folder / "doomed.jsonl"
    with file.open("w") as lines:
        for n in range(messages // _LENGTH):
            said = [{"role": "user", "content": text} for text in draw.choices(pool, k=_LENGTH)]
            chat = {"messages": said, "metadata": {"person": f"{agent}-{n // 5}"}}
            lines.write(json.dumps(chat) + "\n")
    vak.run("import", str(file), "--agent", agent)
    file.unlink()
    vak.stored_bytes()
    vak.reconnect()
    return f"agent:{agent}"


def _during(
    vak: Sized, scope: str, messages: int, work: Callable[[], float]
) -> tuple[float, list[float]]:
    """How long erasing the scope took, and the times of the work that was done meanwhile."""
    admins = copy.copy(vak)
    admins.reconnect()
    steward = partial(admins.call, "POST", token=vak.steward_token)
    digest = steward("/v1/data/erasure/preview", {"scope": scope})["confirm_digest"]

    def erase() -> None:
        request_id = steward("/v1/data/erasure", {"scope": scope, "confirm_digest": digest})["id"]
        admins.call("POST", f"/v1/data/erasure/{request_id}/approve", {}, token=vak.owner_token)
        erased = receipt_for(admins, request_id, every=0.2)["erased"]
        assert erased["messages"] == messages // _LENGTH * _LENGTH

    with ThreadPoolExecutor(1) as thread:
        erasing, times = thread.submit(seconds, erase), [work()]
        while not erasing.done():
            times.append(work())
        return erasing.result(), times


def _small_erasure(vak: Sized) -> float:
    small = copy.copy(vak)
    small.owner_token = small.steward_token = vak.built.tokens["neighbour"]
    chat = small.call("POST", "/v1/conversations", _SAID, token=_agent_of(small))["id"]
    return erase_verified(small, f"conversation:{chat}", conversations=1)


def _agent_of(small: Sized) -> str:
    made = small.call("POST", "/v1/tokens", {"agent": "helper"}, token=small.owner_token)
    return str(made["token"])
