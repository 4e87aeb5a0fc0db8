"""Reading a thread's checkpoints, and listing an agent's threads."""

from collections.abc import Sequence
from contextlib import suppress
from heapq import nlargest
from typing import NamedTuple
from uuid import UUID

import msgspec

from lifecycle import jsontext
from lifecycle.access.actor import Actor
from lifecycle.catalog.models import Node, NodeQuerySet
from lifecycle.conversations.opening import open_many
from lifecycle.errors import InvalidInput, TooLarge
from lifecycle.threads.log import Changed, Log, open_log
from lifecycle.threads.names import Names, agent_of
from lifecycle.threads.records import Chain, Checkpoint, Outline, Value, Write

_TRIES = 3
# Lists share their beginnings, so a small log can stand for very many items.
MOST_LISTED = 10_000_000


class Wanted(NamedTuple):
    # None is any.
    ns: str | None = None
    id: str | None = None
    before: str | None = None
    limit: int = 1
    after: str | None = None
    # The version of the thread at which the reader has this page already.
    unless: UUID | None = None


class History(NamedTuple):
    """A page of checkpoints, with all that they name."""

    node_id: UUID
    generation: UUID
    version: UUID | None
    checkpoints: list[Checkpoint]
    writes: list[Write]
    lists: dict[int, list[int]]
    values: dict[int, Value]
    has_more: bool


def read_history(name: str, wanted: Wanted, *, actor: Actor) -> History:
    """Newest first."""
    names = Names(actor)
    for _ in range(_TRIES - 1):
        with suppress(Changed):
            return _page(names.open(names.find(name)), wanted)
    return _page(names.open(names.find(name)), wanted)


def cursor_of(checkpoint: Checkpoint) -> str:
    return jsontext.encode((checkpoint.id, checkpoint.ns)).decode()


def list_threads(*, actor: Actor) -> NodeQuerySet:
    """Newest first."""
    own = Node.objects.filter(tenant_id=actor.tenant_id, agent_id=agent_of(actor), is_thread=True)
    return own.intact().order_by("-created_at", "-id")


def names_of(nodes: Sequence[Node], *, actor: Actor) -> dict[UUID, str]:
    """For a page of `list_threads`. One whose checkpoints or id are gone has none."""
    names = Names(actor)
    opened, _ = open_many(names.tenant, [node.id for node in nodes])
    found = {key: log.secrets.name for key, one in opened.items() if (log := open_log(one))}
    return {key: found[key] for key in names.holders(found.values()) if key in found}


def _page(log: Log, wanted: Wanted) -> History:
    facts = log.conversation.id, log.generation, log.version
    if wanted.unless and wanted.unless == log.version:
        return History(*facts, [], [], {}, {}, False)
    outline, after = log.outline(), _place_of(wanted.after)
    showing = outline.showing()
    places = [
        (id_, ns)
        for ns, id_ in showing
        if wanted.ns in (None, ns)
        and wanted.id in (None, id_)
        and (wanted.before is None or id_ < wanted.before)
        and (after is None or (id_, ns) < after)
    ]
    checkpoints = [showing[ns, id_] for id_, ns in nlargest(wanted.limit, places)]
    writes = outline.writes_after(checkpoints)
    page = Outline([*checkpoints, *writes])
    listed = 0
    for number in dict(page.used_lists()):
        page.lists[number] = Chain(items := outline.items_of(number))
        if (listed := listed + len(items)) > MOST_LISTED:
            raise TooLarge(
                f"These checkpoints' lists have over {MOST_LISTED:,} items. Ask for fewer.",
                param="limit",
            )
    return History(
        *facts,
        checkpoints,
        writes,
        {number: chain.items for number, chain in page.lists.items()},
        log.values(page.used_values()),
        len(places) > wanted.limit,
    )


def _place_of(cursor: str | None) -> tuple[str, str] | None:
    try:
        return None if cursor is None else msgspec.json.decode(cursor, type=tuple[str, str])
    except msgspec.DecodeError:
        raise InvalidInput("`after` is not a `last_id` of this list.", param="after") from None
