"""The reconciler's plan in words."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from governance.retention.rules import class_of_kind, describe, resolve
from governance.retention.tree import groups_of, load_tree
from lifecycle.access.actor import Actor
from lifecycle.catalog.models import Node, State
from reconciler.actions import Action, ActionKind, Guard
from vak_project.console.names import Named
from vak_project.console.operating.subjects import Subjects
from vak_project.console.retention.inheritance import bin_of

_SUBJECTS_SHOWN = 8
_BY_LABEL = (ActionKind.EXPIRE, ActionKind.EXPIRE_KEYLESS, ActionKind.ARCHIVE)


class Basis(NamedTuple):
    label: Named
    rule: str


class Step(NamedTuple):
    """Actions of one kind that have the same reason and guard."""

    kind: ActionKind
    reason: str
    guard: Guard | None
    actions: list[Action]
    # `explained` fills these in, for a page that isn't about one subject already.
    subjects: Sequence[Named] = ()
    policies: Sequence[Basis] = ()

    @property
    def number(self) -> int:
        return len(self.actions)

    @property
    def others(self) -> int:
        return self.number - len(self.subjects)

    @property
    def until(self) -> datetime | None:
        return min((action.until for action in self.actions if action.until), default=None)


def steps_of(plan: Iterable[Action]) -> list[Step]:
    groups: dict[tuple[ActionKind, str, Guard | None], list[Action]] = defaultdict(list)
    for action in plan:
        groups[action.kind, action.reason, action.guard].append(action)
    return [Step(*key, group) for key, group in groups.items()]


def explained(steps: Sequence[Step], actor: Actor) -> list[Step]:
    shown = [step.actions[:_SUBJECTS_SHOWN] for step in steps]
    names = Subjects((action.subject_id for actions in shown for action in actions), actor)
    return [
        step._replace(
            subjects=[names.about(action.subject_kind, action.subject_id) for action in actions],
            policies=_policies(step, names, actor) if step.kind in _BY_LABEL else (),
        )
        for step, actions in zip(steps, shown, strict=True)
    ]


def _policies(step: Step, names: Subjects, actor: Actor) -> list[Basis]:
    """The labels whose rules made these due."""
    tenant_id, found = actor.tenant_id, set()
    tree = load_tree(tenant_id)
    nodes = Node.objects.filter(id__among=[action.subject_id for action in step.actions])
    for group in groups_of(tenant_id, nodes):
        chain = tree.chain(group.place, group.own)
        rule_class = (
            bin_of(group.kind) if group.state == State.TRASHED else class_of_kind(group.kind)
        )
        policy = resolve(chain, rule_class, archived=group.state == State.ARCHIVED)
        label_id = next((one.label_id for one in chain if one.scope == policy.ended_by), tenant_id)
        found.add(Basis(names.about("label", label_id), describe(policy)))
    return sorted(found)
