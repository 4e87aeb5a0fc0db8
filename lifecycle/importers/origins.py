"""Keeping each of Slack's day files to the channel that it was first imported in.

Without the export's lists a channel is known only by its folder, so the same file would be in
another conversation: stored twice, or brought back.
"""

from collections.abc import Iterable, Iterator
from uuid import UUID

from lifecycle.importers.shape import Found, Incoming, Origin, Problem
from lifecycle.keystore import fingerprints
from lifecycle.keystore.root import TenantKeys


class Origins:
    def __init__(self, tenant_id: UUID) -> None:
        self._tenant = TenantKeys(tenant_id)
        self._new: dict[UUID, UUID] = {}
        self._refused: set[Origin] = set()

    def checked(self, found: Iterable[Found]) -> Iterator[Found]:
        """With one problem in place of each file that is another channel's."""
        for one in found:
            if isinstance(one, Incoming) and one.channel_id and one.turns and one.turns[0].origin:
                yield from self._check(one, self._tenant.fingerprint(b"channel", one.channel_id))
            else:
                yield one

    def remember(self) -> None:
        """Call it before storing what `checked` has given."""
        if self._new:
            fingerprints.point(self._tenant.tenant_id, self._new)
            self._new = {}

    def _check(self, part: Incoming, channel: UUID) -> Iterator[Found]:
        turns = part.turns or []
        origins = dict.fromkeys(turn.origin for turn in turns if turn.origin)
        prints = {one: self._prints(one) for one in origins if one not in self._refused}
        known = fingerprints.look_up([print_ for pair in prints.values() for print_ in pair])
        for origin, (listed, unlisted) in prints.items():
            in_list, folder = (known.get(one) or self._new.get(one) for one in (listed, unlisted))
            if (folder or (None if origin.is_listed else in_list)) not in (None, channel):
                self._refused.add(origin)
                how = "with its export's lists" if in_list else "in a channel that no list named"
                yield Problem(origin.file, 0, f"was first imported {how}, and must be again")
            elif not (in_list or folder):
                self._new[listed if origin.is_listed else unlisted] = channel
        if self._refused.isdisjoint(origins):
            yield part
        elif kept := [n for n, turn in enumerate(turns) if turn.origin not in self._refused]:
            turns = [turns[n] for n in kept]
            yield part._replace(items=[part.items[n] for n in kept], turns=turns, millis=None)

    def _prints(self, origin: Origin) -> tuple[UUID, UUID]:
        first = origin.first.encode(errors="surrogatepass")
        fingerprint = self._tenant.fingerprint
        return fingerprint(b"import-listed", first), fingerprint(b"import-unlisted", first)
