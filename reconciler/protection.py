"""Whether the install would survive losing its data folder."""

from datetime import datetime, timedelta
from typing import NamedTuple

from erasure.backups.creating import kept
from erasure.backups.destinations import error_of, in_use
from lifecycle import clock
from lifecycle.access.actor import Actor
from lifecycle.keystore.models import Escrow


class Protection(NamedTuple):
    last_backup_at: datetime | None
    escrow_issued_at: datetime | None
    # When the oldest of the key store's copies was made. It is copied again whenever it changes.
    keys_copied_at: datetime | None
    warnings: list[str]


def protection(*, actor: Actor) -> Protection:
    destinations, backup = list(in_use()), kept().filter(destination__retired_at=None).first()
    escrow, warnings = Escrow.objects.order_by("issued_at").last(), []
    if backup is None:
        warnings.append("There is no backup. Make one with `vak data backup create --to PATH`.")
    elif backup.objects_missing:
        warnings.append(f"Files that the last backup couldn't find: {backup.objects_missing:,}.")
    if backup and backup.drill_passed is False:
        warnings.append("The last backup failed its restore drill.")
    if escrow is None:
        warnings.append(
            "There is no escrow bundle, and no backup opens on another machine without one. Issue "
            "one with `vak data keys escrow --to FILE`."
        )
    for one in destinations:
        name = f"{one.get_kind_display()} {one.id.hex[-8:]}"
        every, since = timedelta(minutes=one.every_minutes or 0), one.written_at or one.added_at
        if error := error_of(one, actor):
            warnings.append(f"{name}: {error}")
        elif every and clock.now() - since > 2 * every + timedelta(minutes=10):
            warnings.append(f"{name} has missed its schedule, so no worker seems to run.")
    copied = [one.keys_copied_at for one in destinations if one.keys_copied_at]
    return Protection(
        backup.created_at if backup else None,
        escrow.issued_at if escrow else None,
        min(copied, default=None),
        warnings,
    )
