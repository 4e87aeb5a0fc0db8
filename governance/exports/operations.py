"""Writing the rows that have no content into a bundle: runs, ledgers, and where content went."""

from collections.abc import Iterator
from itertools import chain
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from governance.exports.archive import Archive
from governance.exports.contents import Contents
from lifecycle.catalog.keyless import rows_of
from lifecycle.catalog.kinds import KINDS, Kind
from lifecycle.ids import conversation_ref
from lifecycle.jsontext import Json, encode
from lifecycle.ledgers.models import Handover, LedgerEntry
from lifecycle.tracked.kinds import MODEL_OF

_LEFT_OUT = {"tenant_id", "node_id", "credential", "fingerprint", "turn_key_id", "requested_by"}


def tracked_fields(kind: str, node_ids: list[UUID]) -> dict[UUID, Json]:
    """The state, times and links of each of these nodes, if its kind has any."""
    if kind not in MODEL_OF:
        return {}
    rows = MODEL_OF[kind]._default_manager.filter(node_id__among=node_ids)
    return {row["node_id"]: _shown({**row}) for row in rows.values()}


def write_operations(archive: Archive, contents: Contents) -> None:
    """A file for each table that has rows."""
    placed, chats = contents.place or Q(pk__in=[]), contents.node_ids
    sent = Handover.objects.filter(node_id__among=chats)
    if contents.only_their_turns:
        sent = sent.filter(
            Q(turn_key_id=None) | Q(id__among=contents.others.get(Kind.DELIVERY, ()))
        )
    tables: dict[str, QuerySet[Any]] = {
        **{KINDS[kind].plural: rows for kind, rows in rows_of(contents.keyless).items()},
        "ledgers": LedgerEntry.objects.filter(placed),
        "sent": sent,
    }
    for name, rows in tables.items():
        lines = _lines(rows)
        if first := next(lines, None):
            archive.add(f"{name}.jsonl", chain([first], lines))


def _lines(rows: QuerySet[Any]) -> Iterator[bytes]:
    for row in rows.order_by("pk").values().iterator():
        if rows.model is Handover:
            row["conversation_id"] = row["node_id"]
        yield encode(_shown(row)) + b"\n"


def _shown(row: Json) -> Json:
    shown = {name: value for name, value in row.items() if name not in _LEFT_OUT}
    if conversation_id := shown.pop("conversation_id", None):
        shown["conversation"] = conversation_ref(conversation_id)
    return shown
