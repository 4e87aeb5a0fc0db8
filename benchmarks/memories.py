"""Adding, recalling and erasing memories. Every answer is checked, outside its timing."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import median
from typing import Any

import numpy as np

from benchmarks.corpus import distinct
from benchmarks.measures import Row, erase_verified, seconds
from benchmarks.memory_peer import Mem0
from benchmarks.replay import MODES, TOP
from benchmarks.vak import Vak
from benchmarks.vectors import as_fields, hashed

_BLOCK = 10
_BATCH = 100
_QUERIES = 100
_ERASURES = 3

Search = Callable[[str], list[str]]
Times = defaultdict[str, list[float]]


class Person:
    """Someone's memories in Vak."""

    def __init__(self, vak: Vak, name: str, pool: list[str], number: int) -> None:
        self.vak, self.name = vak, name
        self.texts = distinct(pool, number, name)
        self.vectors = {text: hashed(text) for text in self.texts}
        # Screening may keep a text back, and then it is stored but never recalled.
        self.quarantined: set[str] = set()

    def add(self, text: str) -> None:
        self._note(
            text, self.vak.call("POST", "/v1/memories", {"person": self.name, **_offer(text)})
        )

    def add_many(self, texts: list[str], source: str | None = None) -> None:
        body = {"memories": [*map(_offer, texts)], "person": self.name, "derived_from": source}
        added = self.vak.call("POST", "/v1/memories/batch", body)["data"]
        for text, one in zip(texts, added, strict=True):
            self._note(text, one)

    def fill(self, source: str | None = None) -> "Person":
        for texts in _chunks(self.texts, _BATCH):
            self.add_many(texts, source)
        return self

    def search(self, query: str, mode: str = "vector") -> list[str]:
        body = {"query": query, "person": self.name, "mode": mode, "limit": TOP}
        if mode != "words":
            body |= as_fields(hashed(query), "hashed")
        return [
            one["content"] for one in self.vak.call("POST", "/v1/memories/search", body)["data"]
        ]

    def is_recalled(self) -> bool:
        return any(self.search(text, mode) for text in self.texts[:3] for mode in MODES)

    def active(self) -> list[str]:
        return [text for text in self.texts if text not in self.quarantined]

    def _note(self, text: str, added: Any) -> None:
        assert not added["duplicate"]
        if added["status"] != "active":
            self.quarantined.add(text)


def beside_mem0(vak: Vak, mem0: Mem0, pool: list[str], number: int) -> Iterator[Row]:
    """One person stays throughout. Others are added and deleted in turn, so two are stored."""
    bystander, *others = (Person(vak, f"user-{n}", pool, number) for n in range(1 + _ERASURES))
    times: Times = defaultdict(list)
    _fill_both(bystander, mem0, defaultdict(list))  # It also warms up both sides.
    for person in others:
        _fill_both(person, mem0, times)
        if person is others[0]:
            *searches, theirs = _time_searches(person, mem0)
        assert mem0.count(person.name) == number
        times["delete"].append(seconds(partial(mem0.delete_all, person.name)))
        assert mem0.count(person.name) == 0
        vak.reconnect()
        assert person.is_recalled()
        times["erase"].append(erase_verified(vak, f"person:{person.name}", memories=number))
        assert not person.is_recalled()
    for n in range(_ERASURES):
        person = Person(vak, f"hidden-{n}", pool, number).fill()
        times["first"].append(_finds(partial(person.search, mode="both"), person.active()[0]))
        times["forget"].append(_forget_all(person))
    for text in bystander.active()[:: max(1, number // 20)]:
        assert text in bystander.search(text)
    assert mem0.count(bystander.name) == number

    ms = {name: 1000 * median(taken) for name, taken in times.items()}
    yield Row("add", "ms", ms["add"], ms["their add"])
    yield Row(f"add {_BATCH} at once, for each", "ms", ms["batch"], ms["their batch"])
    for mode, ours in zip(MODES, searches, strict=True):
        yield Row(f"search, mode `{mode}`", "ms", ours, theirs)
    yield Row("search just after adding, mode `both`", "ms", ms["fresh"], ms["their fresh"])
    yield Row("a person's first search, mode `both`", "ms", ms["first"], theirs)
    yield Row(
        "delete all: erasure, confirmation to signed receipt", "ms", ms["erase"], ms["delete"]
    )
    yield Row("forget all, which only hides", "ms", ms["forget"], ms["delete"])


def at_other_sizes(vak: Vak, pool: list[str], numbers: Sequence[int]) -> Iterator[Row]:
    vak.reconnect()
    for number in numbers:
        person = Person(vak, f"has-{number}", pool, number).fill()
        for mode, taken in zip(MODES, _time_searches(person), strict=True):
            yield Row(f"search {number:,} memories, mode `{mode}`", "ms", taken)


def erasing_sources(vak: Vak, pool: list[str], number: int) -> Iterator[Row]:
    """Only the lineage says that the memories are to go."""
    vak.reconnect()
    for derived in (10, number):
        times = []
        for n in range(_ERASURES):
            person = Person(vak, f"source-of-{derived}-{n}", pool, derived)
            items = [{"role": "user", "content": text} for text in person.texts[:50]]
            body = {"items": items, "metadata": {"person": person.name}}
            source = vak.call("POST", "/v1/conversations", body)["id"]
            assert person.fill(source).is_recalled()
            scope = f"conversation:{source}"
            times.append(erase_verified(vak, scope, conversations=1, memories=derived))
            assert not person.is_recalled()
        work = f"erase a conversation with {derived:,} derived memories"
        yield Row(work, "ms", 1000 * median(times))


def _fill_both(person: Person, mem0: Mem0, times: Times) -> None:
    """The sides take turns: four fifths in batches, and then the rest one at a time."""
    cut = len(person.texts) * 4 // 5
    for texts in _chunks(person.texts[:cut], _BATCH):
        person.vak.reconnect()
        times["batch"].append(seconds(partial(person.add_many, texts)) / len(texts))
        times["their batch"].append(
            seconds(partial(mem0.add_many, person.name, texts)) / len(texts)
        )
    for texts in _chunks(person.texts[cut:], _BLOCK):
        times["add"] += [seconds(partial(person.add, text)) for text in texts]
        newest = next(text for text in reversed(texts) if text not in person.quarantined)
        times["fresh"].append(_finds(partial(person.search, mode="both"), newest))
        times["their add"] += [seconds(partial(mem0.add, person.name, text)) for text in texts]
        times["their fresh"].append(_finds(partial(mem0.search, person.name, limit=TOP), newest))


def _finds(search: Search, text: str) -> float:
    started = time.perf_counter()
    found = search(text)
    taken = time.perf_counter() - started
    assert text in found
    return taken


def _time_searches(person: Person, mem0: Mem0 | None = None) -> list[float]:
    """Milliseconds in each of Vak's modes, and then in Mem0. The first block warms up."""
    active = person.active()
    wanted = [active[n * 37 % len(active)] for n in range(_BLOCK + _QUERIES)]
    # Each query is a stored text that lacks every third word.
    queries = [" ".join(w for n, w in enumerate(text.split()) if n % 3 != 2) for text in wanted]
    for query in queries:
        hashed(query)
    ways: dict[str, Search] = {mode: partial(person.search, mode=mode) for mode in MODES}
    if mem0:
        ways["mem0"] = partial(mem0.search, person.name, limit=TOP)
    times: Times = defaultdict(list)
    answers: defaultdict[str, list[list[str]]] = defaultdict(list)
    for start in range(0, len(queries), _BLOCK):
        for name, search in ways.items():
            person.vak.reconnect()
            search(queries[start - 1])
            for query in queries[start : start + _BLOCK]:
                started = time.perf_counter()
                answers[name].append(search(query))
                times[name].append(time.perf_counter() - started)
    for name, found in answers.items():
        assert {text for texts in found for text in texts} <= person.vectors.keys(), name
        hits = sum(text in texts for text, texts in zip(wanted, found, strict=True))
        assert hits >= 0.9 * len(wanted), name
    _check_nearest(queries, answers["vector"], active)
    if mem0:
        _check_nearest(queries, answers["mem0"], person.texts, threshold=0.1)
    return [1000 * median(taken[_BLOCK:]) for taken in times.values()]


def _check_nearest(
    queries: list[str], answers: list[list[str]], texts: list[str], threshold: float = 0
) -> None:
    """Each answer is the exact nearest ten by cosine, in order, down to the store's threshold."""
    matrix = np.array([hashed(text) for text in texts])
    for query, found in zip(queries, answers, strict=True):
        best = np.sort(matrix @ hashed(query))[::-1][:TOP]
        cosines = [hashed(text) @ hashed(query) for text in found]
        np.testing.assert_allclose(cosines, best[best > threshold], atol=1e-4)


def _forget_all(person: Person) -> float:
    assert person.is_recalled()
    started = time.perf_counter()
    answer = person.vak.call("POST", "/v1/memories/forget", {"person": person.name})
    taken = time.perf_counter() - started
    assert answer["forgotten"] == len(person.texts)
    assert not person.is_recalled()
    return taken


def _offer(text: str) -> dict[str, str]:
    return {"content": text, **as_fields(hashed(text), "hashed")}


def _chunks(texts: list[str], size: int) -> Iterator[list[str]]:
    return (texts[start : start + size] for start in range(0, len(texts), size))
