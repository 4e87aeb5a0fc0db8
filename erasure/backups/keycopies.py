"""The one copy of the key store in each destination. Only a later state of it may replace it."""

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import Any, NamedTuple

from django.db.models import Sum

from erasure.backups.leases import fence_this_machine, hold_lease
from erasure.backups.shelves import NOTHING
from erasure.backups.sites import Site
from lifecycle import clock, sql
from lifecycle.errors import Conflict, Damaged, StoreRefused, StoreUnavailable, VakError
from lifecycle.journal.entries import Gap
from lifecycle.keystore import models
from lifecycle.keystore.cipher import WRAPPED_ZEROS
from lifecycle.keystore.database import STALE
from lifecycle.keystore.models import Destination
from lifecycle.keystore.scratch import Scratch, key_models, scratch
from lifecycle.phrases import counted

FILE = "keystore"
# A migration took a secret out of one kind of entry, which an older copy still has.
_JOURNAL = """
    SELECT tenant_id, n, kind, CASE kind WHEN 'user.second_factor_added' THEN '' ELSE body END
    FROM keystore_journalentry ORDER BY tenant_id, n
"""
_KEYS = "SELECT id, hex(substr(wrapped, 1, 1)) <> '00' FROM keystore_datakey ORDER BY id"
_TENANTS = "SELECT id, hex(substr(wrapped_kek, 1, 1)) <> '00' FROM keystore_tenantkey ORDER BY id"
_SIGNING = "SELECT hex(public), 1 FROM keystore_formersigningkey ORDER BY 1"
_EPOCH = "SELECT epoch FROM keystore_pin"


class Difference(NamedTuple):
    """What one key store has that another lacks, or has otherwise."""

    decisions: int
    keys: int
    # The keys that are live in the one and destroyed in the other.
    destroyed: int


def difference(one: Scratch, other: Scratch) -> Difference:
    decisions = sum(
        theirs is None or (ours != theirs and Gap.kind() not in (ours[2], theirs[2]))
        for ours, theirs in _paired(one, other, _JOURNAL, 2)
    )
    absent = destroyed = 0
    for statement in (_TENANTS, _KEYS, _SIGNING):
        for (_, is_live), theirs in _paired(one, other, statement, 1):
            absent += theirs is None and is_live
            destroyed += bool(theirs and is_live and not theirs[1])
    return Difference(decisions, absent, destroyed)


def refuse_if_behind(own: Scratch, there: Scratch) -> Difference:
    """One that would undo decisions also stops serving, unless it has taken over since."""
    found = difference(there, own)
    if found.decisions and next(there.rows(_EPOCH)) >= next(own.rows(_EPOCH)):
        fence_this_machine(STALE)
    if found.decisions or found.keys:
        lacking = f"{counted(found.decisions, 'decision')} and {counted(found.keys, 'key')}"
        only_here = difference(own, there)
        how = "has split from" if only_here.decisions or only_here.keys else "is older than"
        raise Conflict(
            f"This key store {how} the destination's copy, which has {lacking} that it lacks. "
            "Nothing was overwritten. To use that copy, stop Vak, move the keys folder aside and "
            "run `vak data keys recover`.",
            code="stale_key_store",
        )
    return found


def key_store_state() -> str:
    """It changes with whatever a copy must have. Rows are added, or else keys are overwritten."""
    passing = (models.Job, models.AuditHead, models.Inclusion)
    figures: list[object] = [m._default_manager.count() for m in key_models() if m not in passing]
    for model in (models.IndexKey, models.WebhookKey, models.FormerKek):
        figures.append(model.objects.filter(wrapped=WRAPPED_ZEROS).count())
    figures += [
        models.LoginSecret.objects.filter(is_live=False).count(),
        models.KekRotation.objects.aggregate(Sum("rewrapped")),
        models.StorePin.objects.filter(retired_at=None).count(),
        list(Destination.objects.values_list("url", "every_minutes", "keep_days", "retired_at")),
    ]
    return sha256(repr(figures).encode()).hexdigest()


def is_current(destination: Destination, site: Site, state: str) -> bool:
    """The tag tells an old copy of this data folder that the destination has moved on."""
    is_ours = destination.keys_tag == site.shelf.tag(FILE)
    return is_ours and destination.keys_state == state and not destination.keys_error


@contextmanager
def fetched(site: Site) -> Iterator[Scratch]:
    """A destination's copy. Changing it changes nothing there."""
    while True:
        tag = site.shelf.tag(FILE)
        with scratch() as copy:
            try:
                copy.load(site.read(FILE))
            except Damaged:
                if site.shelf.tag(FILE) != tag:
                    continue
                raise Damaged(
                    "The destination's copy of the key store was cut short or changed. If the "
                    f"key store itself is whole, remove `{FILE}` there to have it copied anew."
                ) from None
            yield copy
            return


def refresh(destination: Destination) -> int:
    """Replace its copy, and reopen that. Gives how many destroyed keys the old one still had."""
    row = Destination.objects.filter(pk=destination.id)
    try:
        if row.filter(keys_copied_at=None).exists():
            # A key store that is recovered from any of the others must know of this one.
            for other in Destination.objects.filter(retired_at=None).exclude(keys_copied_at=None):
                _refresh_first(other)
        with sql.locked(sql.Lock.KEY_COPY, destination.id):
            destination.refresh_from_db()
            if destination.retired_at:
                return 0
            site, state, now = hold_lease(destination), key_store_state(), clock.now()
            destroyed = replace_copy(site)
            tag = site.shelf.tag(FILE)
            row.update(keys_state=state, keys_tag=tag, keys_copied_at=now, keys_error="")
    except VakError as error:
        row.update(keys_error=str(error))
        raise
    return destroyed


def _refresh_first(other: Destination) -> None:
    try:
        refresh(other)
    except VakError as error:
        raise StoreUnavailable(f"Another destination must learn of it first. {error}") from None


def replace_copy(site: Site) -> int:
    tag, destroyed = site.shelf.tag(FILE), 0
    with scratch() as own:
        own.copy_live()
        if tag != NOTHING:
            with fetched(site) as there:
                destroyed = refuse_if_behind(own, there).destroyed
        if list(own.rows("PRAGMA quick_check")) != [("ok",)]:
            raise StoreRefused("The key store is damaged, so no copy of it was replaced.")
        written = site.write(FILE, own.chunks(), tag)
    with scratch() as again:
        again.load(site.read(FILE, written.sha256))
        next(again.rows("SELECT install_id FROM keystore_pin"))
    if site.shelf.leftovers(FILE, removing=True):
        raise StoreUnavailable(
            "The destination refuses to delete earlier copies of the key store.",
            "Use a bucket with no object lock, and allow s3:DeleteObjectVersion.",
        )
    return destroyed


def _paired(one: Scratch, other: Scratch, statement: str, width: int) -> Iterator[tuple[Any, Any]]:
    """Each row of the one, with the other's row that starts alike, if it has one."""
    theirs = other.rows(statement)
    ahead = next(theirs, None)
    for row in one.rows(statement):
        while ahead is not None and ahead[:width] < row[:width]:
            ahead = next(theirs, None)
        yield row, ahead if ahead is not None and ahead[:width] == row[:width] else None
