"""The backups and remotes that a receipt says still have the ciphertext, summed up."""

from collections.abc import Sequence
from typing import NamedTuple

from lifecycle.jsontext import Json


class Copies(NamedTuple):
    # Vak's own backups: those with an expiry date, the last such date, and those with none.
    expiring: int
    last_expiry: str | None
    lasting: int
    remotes: int
    operator_expiry: str | None


def copies_of(holding: Sequence[Json]) -> Copies:
    """From `backups.holding_ciphertext` of a signed receipt."""
    own, remotes, operators = (
        [one["expires_at"] for one in holding if one["kind"] == kind]
        for kind in ("backup", "remote", "operator")
    )
    dates = [one for one in own if one]
    return Copies(
        len(dates),
        max(dates, default=None),
        len(own) - len(dates),
        len(remotes),
        max(operators, default=None),
    )
