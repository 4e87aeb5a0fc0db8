"""Wording that several commands' text output shares."""

from collections.abc import Iterable, Iterator
from typing import Any

from erasure.copies import copy_in_words
from lifecycle.catalog.kinds import KINDS, Kind, counted_kinds
from lifecycle.phrases import counted, listed
from vak_project.documents.library import Checkpoint
from vak_project.documents.memories import Memory
from vak_project.documents.pieces import HistoryStep

_BRIEF = 70


def brief(text: str) -> str:
    """Short enough for a table's cell."""
    return text if len(text) <= _BRIEF else text[: _BRIEF - 1] + "…"


def below(lines: Iterable[str]) -> str:
    """A field's value that starts on the next line."""
    return "".join(f"\n{line}" for line in lines)


def content_of(memory: Memory) -> str:
    return "(only a steward can read it)" if memory.content is None else memory.content


def manifest_lines(checkpoint: Checkpoint) -> list[str]:
    """As sha256sum prints them."""
    return [f"{file.sha256}  {path}" for path, file in sorted((checkpoint.files or {}).items())]


def nodes_in_words(totals: Iterable[tuple[str, int]]) -> str:
    """For example "2 conversations and 1 memory", from pairs of a kind and a number."""
    counts = dict.fromkeys((kind.plural for kind in KINDS.values()), 0)
    for kind, number in totals:
        counts[KINDS[kind].plural] += number
    others = counted_kinds(counts)
    if counts["conversations"] or not others:
        others.insert(0, counted(counts["conversations"], Kind.CONVERSATION))
    return listed(others)


def history_lines(steps: Iterable[HistoryStep]) -> Iterator[str]:
    for step in steps:
        what = " ".join(filter(None, (step.event.replace("_", " "), step.other)))
        detail = (
            f"  {name}: {value}" for name, value in (step.detail or {}).items() if value is not None
        )
        yield (
            f"{step.at:%Y-%m-%d %H:%M}  version {step.version}  {what} ({step.status}), "
            f"by {step.role}{''.join(detail)}"
        )


def copy_lines(processors: Iterable[dict[str, Any]]) -> Iterator[str]:
    """The copies that a preview or a receipt lists as beyond reach."""
    for one in processors:
        last = "the last " * (one.get("count", 1) > 1)
        yield f"Beyond reach: {copy_in_words(one)}, {last}at {one['at']}."
