"""Keeping each channel to the split that it was first imported with.

Cut another way its messages would be in other conversations: stored twice, or brought back.
"""

from collections.abc import Iterable, Iterator
from uuid import UUID

from lifecycle.importers.shape import Found, Incoming, Problem, Split
from lifecycle.keystore import fingerprints
from lifecycle.keystore.root import TenantKeys


class Splits:
    def __init__(self, tenant_id: UUID, split: Split | None) -> None:
        self._tenant, self._split = TenantKeys(tenant_id), split
        self._fits: dict[bytes, bool] = {}
        self._new: list[UUID] = []

    def checked(self, found: Iterable[Found], file: str) -> Iterator[Found]:
        """With one problem in place of each channel that was cut another way."""
        for one in found:
            if not isinstance(one, Incoming) or one.channel_id is None:
                yield one
                continue
            if one.channel_id not in self._fits:
                how = self._other_way(one.channel_id)
                self._fits[one.channel_id] = how is None
                if how:
                    title = one.details.get("metadata", {}).get("title") or "A conversation"
                    why = f"is of a channel that was first imported {how}, and must be again"
                    yield Problem(file, 0, f"{title} {why}")
            if self._fits[one.channel_id]:
                yield one

    def remember(self) -> None:
        """Call it before storing what `checked` has given."""
        if self._new:
            fingerprints.claim(self._tenant.tenant_id, self._new)
            self._new = []

    def _other_way(self, channel_id: bytes) -> str | None:
        prints = {
            split: self._tenant.fingerprint(f"import-split-{split}".encode(), channel_id)
            for split in (None, *Split)
        }
        known = fingerprints.look_up(prints.values())
        for split, print_ in prints.items():
            if print_ in known and split != self._split:
                return f"split by {split}" if split else "whole"
        self._new.append(prints[self._split])
        return None
