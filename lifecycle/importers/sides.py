"""Keeping a Telegram direct chat one conversation, whether or not an export tells its account.

Taken for another, its messages would be stored twice, or brought back.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from uuid import UUID

from lifecycle.importers.shape import Direct, Found, Incoming, first_copy
from lifecycle.keystore import fingerprints
from lifecycle.keystore.root import TenantKeys

_AT_ONCE = 5000


class Sides:
    def __init__(self, tenant_id: UUID) -> None:
        self._tenant = TenantKeys(tenant_id)
        self._new: set[UUID] = set()
        self._last: Direct | None = None
        # The import id that the last chat is stored under, or None if it is refused.
        self._id: bytes | None = None

    def checked(self, found: Iterable[Found]) -> Iterator[Found]:
        """Each with the id that it first had, or one problem in its place if that is in doubt."""
        for one in found:
            if not (isinstance(one, Incoming) and one.direct and one.channel_id):
                yield one
                continue
            direct, own = one.direct, one.channel_id
            if direct is not self._last:
                self._last, self._id = direct, self._identify(direct, first_copy(own))
                if self._id is None:
                    yield direct.doubt
            if self._id == direct.unowned_id and (turns := one.turns):
                # It is all one side's, so an overlapping export with a reply has one of these.
                self._new |= {self._print("end", self._id, turns[n].key) for n in (0, -1)}
            if self._id:
                digest = self._id[:32]
                yield one._replace(
                    import_id=digest + one.import_id[32:], channel_id=digest + own[32:]
                )

    def remember(self) -> None:
        """Call it before storing what `checked` has given."""
        if self._new:
            fingerprints.claim(self._tenant.tenant_id, self._new)
            self._new = set()

    def _identify(self, direct: Direct, own: bytes) -> bytes | None:
        unowned = direct.unowned_id
        seen = self._print("unowned", unowned)
        if own == unowned:
            if self._any([self._print("owned", unowned)]) and not self._overlaps(direct):
                return None
            self._new.add(seen)
            return unowned
        self._new.add(self._print("owned", unowned))
        apart, joined = self._print("apart", own), self._print("joined", own)
        if self._any([apart]):
            return own
        is_same = self._any([joined]) or (self._any([seen]) and self._overlaps(direct))
        self._new.add(joined if is_same else apart)
        return unowned if is_same else own

    def _overlaps(self, direct: Direct) -> bool:
        prints = (self._print("end", direct.unowned_id, key) for key in direct.each_key())
        while chunk := [*islice(prints, _AT_ONCE)]:
            if self._any(chunk):
                return True
        return False

    def _any(self, prints: list[UUID]) -> bool:
        return not self._new.isdisjoint(prints) or bool(fingerprints.look_up(prints))

    def _print(self, what: str, import_id: bytes, key: str = "") -> UUID:
        data = import_id + key.encode(errors="surrogatepass")
        return self._tenant.fingerprint(f"import-side-{what}".encode(), data)
