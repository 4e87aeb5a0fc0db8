"""Holds in words."""

from collections.abc import Collection, Sequence
from typing import NamedTuple
from uuid import UUID

from governance.holds import HoldText, list_holds, texts_of
from governance.models import Hold
from lifecycle.access.actor import Actor, Permission
from vak_project.console import names


class HoldRow(NamedTuple):
    hold: Hold
    covers: names.Named
    text: HoldText
    placed_by: str
    released_by: str
    # How many nodes it covers, where a page has counted them.
    covered: int | None = None


def describe_holds(holds: Sequence[Hold], actor: Actor) -> list[HoldRow]:
    if not holds:
        return []
    known = names.Directory(one for hold in holds for one in (hold.created_by, hold.released_by))
    named = names.scopes([hold.scope for hold in holds if hold.scope], actor)
    texts = texts_of(holds, actor=actor)
    return [
        HoldRow(
            hold,
            named[hold.scope_id] if hold.scope else _query(text, actor),
            text,
            known.name(hold.created_by),
            known.name(hold.released_by),
        )
        for hold, text in zip(holds, texts, strict=True)
    ]


def holds_by_id(hold_ids: Collection[UUID | str], actor: Actor) -> list[HoldRow]:
    """Nothing for a member, who isn't told which holds there are."""
    if not actor.can(Permission.OVERSEE):
        return []
    return describe_holds(list(list_holds(actor=actor).filter(pk__in=hold_ids)), actor)


def _query(text: HoldText, actor: Actor) -> names.Named:
    return names.matching(text.filter, actor) if text.filter else names.FILTERED
