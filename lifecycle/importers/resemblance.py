"""Telling that a record without ids is a changed or longer copy of one that was put away.

Two fingerprints outlive such a conversation: of how its user began, and of how it ended. None is
of a single later message, of a system prompt or of a short greeting.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from uuid import UUID

from lifecycle.catalog.models import Node
from lifecycle.importers.additions import Addition
from lifecycle.importers.shape import first_copy
from lifecycle.jsontext import Json, encode
from lifecycle.keystore import fingerprints
from lifecycle.keystore.cipher import fingerprint
from lifecycle.keystore.keys import erased_among
from lifecycle.keystore.root import TenantKeys
from lifecycle.search.texts import spoken_text

# In characters of the user's own: the least that isn't a greeting, and what tells a conversation.
_LEAST, _TELLING = 16, 80
# What this many conversations share is a template, and tells none of them.
_COMMON = 3
_AT_ONCE = 10_000
_PROMPTS = ("system", "developer")

_Holders = dict[int, list[UUID]]


def put_away(node_ids: Collection[UUID]) -> set[UUID]:
    """Those that are erased, being erased or in the trash."""
    if not node_ids:
        return set()
    nodes = Node.objects.filter(id__among=node_ids).only("state", "erasure_id")
    return erased_among(node_ids).union(one.id for one in nodes if not one.is_readable)


class Resemblance:
    def __init__(self, tenant: TenantKeys) -> None:
        self._secret = tenant.fingerprint(b"import-ends", b"").bytes

    def withhold(self, new: Sequence[Addition]) -> None:
        """Take out of each what repeats a conversation that was put away, and give it its ends."""
        starts = [self._openings(one) for one in new]
        ends = [self._closing(one, len(one.items)) for one in new]
        holders = _holders([*(print_ for own in starts for print_, _ in own), *filter(None, ends)])
        gone, known = _gone(holders), set(holders)
        records = {
            (own[-1][0], one.incoming.import_id[:32])
            for one, own in zip(new, starts, strict=True)
            if own
        }
        sharing: Counter[int | None] = Counter(print_ for print_, _ in records)
        for one, own, end in zip(new, starts, ends, strict=True):
            # It has an ending only if it is long enough for its last opening to tell it.
            telling = own[-1][0] if end else None
            is_copy = end in gone or (telling in gone and sharing[telling] == 1)
            if not is_copy and telling in known:
                earlier = (self._closing(one, stop) for stop in range(1, len(one.items)))
                is_copy = bool(_gone(_holders(filter(None, earlier))))
            stops = [stop for print_, stop in own if print_ in gone and print_ != telling]
            if is_copy or stops:
                kept = [] if is_copy else _without_turns(one.items, stops[-1])
                one.withheld, one.items, one.resembles = len(one.items) - len(kept), kept, True
                own, end = self._openings(one), self._closing(one, len(kept))
            if own and first_copy(one.incoming.import_id) == one.incoming.import_id:
                one.ends = [
                    slot
                    for print_ in filter(None, (own[-1][0], end))
                    if (slot := _free_slot(holders, print_, one))
                ]

    def _openings(self, addition: Addition) -> list[tuple[int, int]]:
        """A print of its user's first messages, after each one, with the position after that."""
        found, texts, size = [], [], 0
        for position, item in enumerate(addition.items, 1):
            if item.get("role") == "user" and (text := _text(item)):
                texts.append(text)
                if (size := size + len(text)) >= _LEAST:
                    found.append((self._print(addition, "start", texts), position))
                if size >= _TELLING:
                    break
        return found

    def _closing(self, addition: Addition, stop: int) -> int | None:
        """A print of what both sides said last before that position."""
        texts, size = [], 0
        for position in range(stop - 1, -1, -1):
            item = addition.items[position]
            if text := _text(item):
                texts.append(text)
                if item["role"] == "user" and (size := size + len(text)) >= _TELLING:
                    return self._print(addition, "end", texts)
        return None

    def _print(self, addition: Addition, end: str, texts: list[str]) -> int:
        """Records that name different people are different, whatever they say."""
        named = None if addition.incoming.names_nobody else addition.incoming.person
        return int.from_bytes(fingerprint(self._secret, encode((end, named, texts))))


def _text(item: Json) -> str:
    if item.get("role") not in ("user", "assistant"):
        return ""
    content = item.get("content")
    return (content if type(content) is str else spoken_text(item)).strip()


def _without_turns(items: list[Json], stop: int) -> list[Json]:
    """Without the messages before that position and the replies to them, but for prompts."""
    later = (n for n in range(stop, len(items)) if items[n].get("role") == "user")
    if (start := next(later, None)) is None:
        return []
    return [one for one in items[:start] if one.get("role") in _PROMPTS] + items[start:]


def _holders(prints: Iterable[int]) -> _Holders:
    """The first few conversations that had each print. Each is under a variant of it."""
    found: _Holders = defaultdict(list)
    asked = set(prints)
    for slot in range(_COMMON):
        chunks = _chunks(UUID(int=print_ ^ slot) for print_ in asked)
        known = [*chain.from_iterable(fingerprints.look_up(one).items() for one in chunks)]
        asked = {print_.int ^ slot for print_, _ in known}
        for print_, node_id in known:
            found[print_.int ^ slot].append(node_id)
    return dict(found)


def _gone(holders: _Holders) -> set[int | None]:
    telling = {print_: ids for print_, ids in holders.items() if len(ids) < _COMMON}
    away = put_away({one for ids in telling.values() for one in ids})
    return {print_ for print_, ids in telling.items() if away.issuperset(ids)}


def _free_slot(holders: _Holders, print_: int, addition: Addition) -> UUID | None:
    taken = holders.setdefault(print_, [])
    if len(taken) >= _COMMON or addition.node_id in taken:
        return None
    taken.append(addition.print_)
    return UUID(int=print_ ^ (len(taken) - 1))


def _chunks(prints: Iterator[UUID]) -> Iterator[list[UUID]]:
    while chunk := [*islice(prints, _AT_ONCE)]:
        yield chunk
