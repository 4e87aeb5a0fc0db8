"""Finding the pieces that have a given content, subject or likeness, without storing any."""

from collections.abc import Sequence
from uuid import UUID

from lifecycle import clock, sql
from lifecycle.keystore.cipher import fingerprint
from lifecycle.keystore.index_keys import open_index_keys
from lifecycle.keystore.root import TenantKeys

# A guess opens no more than this many pieces.
_LIKELY = 5
# The prints are keyed by tenant already, and naming the tenant would tempt a worse plan.
_FOUND = """
    SELECT key_id FROM lifecycle_marks m WHERE {} AND (
        SELECT NOT hidden AND (past_since IS NULL OR past_since > %(now)s)
        FROM lifecycle_piece WHERE key_id = m.key_id
    )
"""
# Marks under a key that is gone say nothing, so those pieces can't be ruled out. The arrays
# are in subqueries so that one plan serves every call: planning took longer than running.
_CANDIDATES = f"""
    ({_FOUND.format("m.prints && (SELECT %(sure)s::int8[])")})
    UNION ({_FOUND.format("tenant_id = %(tenant)s AND generation < %(oldest)s")})
    UNION (
        {_FOUND.format("m.prints && (SELECT %(likely)s::int8[])")}
        ORDER BY (SELECT count(*) FROM unnest(m.prints) one WHERE one = ANY(%(likely)s::int8[]))
            DESC, key_id DESC
        LIMIT {_LIKELY}
    )
"""


class Marker:
    """Fingerprints marks with the index's key, so that they end with it. Lives for one job."""

    def __init__(self, tenant: TenantKeys) -> None:
        self._tenant_id, self._keys = tenant.tenant_id, open_index_keys(tenant)
        self.generation = max(self._keys)

    def prints(self, marks: Sequence[bytes], generation: int | None = None) -> list[int]:
        key = self._keys[generation or self.generation]
        return [int.from_bytes(fingerprint(key, mark, 8), signed=True) for mark in marks]

    def candidates(self, sure: Sequence[bytes], likely: Sequence[bytes] = ()) -> list[UUID]:
        """The keys of current pieces: all with a `sure` mark, and those with most `likely` ones.

        Nothing hidden is among them. Decrypting confirms each.
        """
        params: dict[str, object] = {
            name: [one for generation in self._keys for one in self.prints(marks, generation)]
            for name, marks in (("sure", sure), ("likely", likely))
        }
        params |= {"tenant": self._tenant_id, "oldest": min(self._keys), "now": clock.now()}
        return [row[0] for row in sql.run(_CANDIDATES, params)]
