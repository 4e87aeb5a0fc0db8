"""A destination's objects. They never change, so its backups share one copy of each."""

from collections import deque
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from typing import IO, NamedTuple
from uuid import UUID

from erasure.backups.progress import counting
from erasure.backups.sites import Site
from lifecycle.catalog.models import Piece
from lifecycle.conversations.models import Segment
from lifecycle.errors import Damaged, StoreUnavailable
from lifecycle.keystore import grants
from lifecycle.keystore.models import ObjectGrant
from lifecycle.objects import files
from lifecycle.objects.drafts import BucketDraft
from lifecycle.objects.streams import CHUNK_BYTES
from lifecycle.stores.s3 import S3, Absent

_FOLDER = "objects"


class Sent(NamedTuple):
    needed: int
    # Those that a live key opens, and that weren't to be found.
    missing: set[UUID]


def stored_at(site: Site) -> Iterator[tuple[UUID, UUID]]:
    for name in site.shelf.names(_FOLDER):
        with suppress(ValueError):
            _, tenant_id, object_id = name.split("/")
            yield UUID(tenant_id), UUID(object_id)


def pending(site: Site) -> set[tuple[UUID, UUID]]:
    return {*grants.every_object()}.difference(stored_at(site))


def send(site: Site, *, checking: bool = False) -> Sent:
    """Call it after the database's snapshot: whatever that names has its grant by then."""
    needed, missing = {*grants.every_object()}, set()
    there = (one for one in stored_at(site) if not checking or _is_whole(site, *one))
    for tenant_id, object_id in counting("Copying object", sorted(needed.difference(there))):
        try:
            with files.opened(tenant_id, object_id) as file:
                chunks = iter(partial(file.read, CHUNK_BYTES), b"")
                site.write(files.name_of(tenant_id, object_id), chunks, compress=False)
        except Damaged:
            missing.add(object_id)
    return Sent(len(needed), missing)


def _is_whole(site: Site, tenant_id: UUID, object_id: UUID) -> bool:
    with suppress(Damaged, Absent):
        deque(site.read(files.name_of(tenant_id, object_id)), maxlen=0)
        return True
    return False


def collect(site: Site) -> None:
    """Remove those that no key opens any more, in any backup. The key store must be the newest."""
    there = set(stored_at(site))
    site.shelf.remove(files.name_of(*one) for one in there.difference(grants.every_object()))


def bring_back(site: Site) -> int:
    """Put back those that a live key opens and that this machine lacks. Gives how many are lost."""
    try:
        if in_s3 := S3.pin is not None:
            S3.confirm()
    except StoreUnavailable:
        in_s3 = False  # The objects folder is read first, so they can go there.
    lost = set()
    for one in {*grants.every_object()}:
        if not (files.path_of(*one).is_file() or (in_s3 and S3.has(files.name_of(*one)))):
            try:
                fetch(site, *one, in_s3=in_s3)
            except (Damaged, Absent):
                lost.add(one[1])
    return count_needed(lost)


def count_needed(missing: set[UUID]) -> int:
    """The rest were being uploaded, never were, or are export bundles that failed."""
    users = dict(
        ObjectGrant.objects.filter(object_id__among=missing).values_list("key_id", "object_id")
    )
    stored = Piece.objects.filter(key_id__among=users).values_list("key_id", flat=True)
    packs = Segment.objects.filter(pack_id__among=missing).values_list("pack_id", flat=True)
    return len({*(users[one] for one in stored), *packs}) if missing else 0


def fetch(site: Site, tenant_id: UUID, object_id: UUID, *, in_s3: bool = False) -> None:
    name = files.name_of(tenant_id, object_id)
    try:
        with closing(
            BucketDraft(name) if in_s3 else files.local_draft(tenant_id, object_id)
        ) as draft:
            for chunk in site.read(name):
                draft.write(chunk)
            draft.flush()
            draft.keep()
    except OSError as error:
        raise StoreUnavailable(f"The objects folder can't be written: {error.strerror}.") from None


def source_at(site: Site) -> files.Source:
    def open_object(tenant_id: UUID, object_id: UUID) -> IO[bytes]:
        file = site.open(files.name_of(tenant_id, object_id))
        try:
            file.peek()
        except Absent:
            raise Damaged(
                "Its file is missing from the destination.", code="object_missing"
            ) from None
        return file

    return open_object
