"""The reconciler's plan in words."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from reconciler.actions import Action, ActionKind, Guard
from vak_project.console.names import Directory, Named

_SUBJECTS_SHOWN = 8


class Step(NamedTuple):
    """Actions of one kind that have the same reason and guard."""

    kind: ActionKind
    reason: str
    guard: Guard | None
    until: datetime | None
    number: int
    subjects: list[Named]

    @property
    def others(self) -> int:
        return self.number - len(self.subjects)


def steps_of(plan: Iterable[Action]) -> list[Step]:
    groups: dict[tuple[ActionKind, str, Guard | None], list[Action]] = defaultdict(list)
    for action in plan:
        groups[action.kind, action.reason, action.guard].append(action)
    names = Directory(a.subject_id for group in groups.values() for a in group[:_SUBJECTS_SHOWN])
    return [
        Step(
            *key,
            min((action.until for action in group if action.until), default=None),
            len(group),
            [names.subject(a.subject_kind, a.subject_id) for a in group[:_SUBJECTS_SHOWN]],
        )
        for key, group in groups.items()
    ]
