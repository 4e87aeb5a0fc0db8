from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, groupby
from os.path import commonprefix

from erasure.remains import Remains
from erasure.stores.base import Remote
from lifecycle.errors import StoreUnavailable
from lifecycle.objects.files import name_of
from lifecycle.phrases import counted
from lifecycle.stores.s3 import S3, Version

# Ids that agree in so many digits were made within four seconds, and are listed together.
_NEIGHBOURS = 9
_LISTINGS_AT_ONCE = 16


class Bucket(Remote):
    server = S3
    name, title = server.name, server.title
    proof = "A separate listing found no version, delete marker or unfinished upload left."
    resumes = True

    def count(self, remains: Remains) -> int:
        return len(_uploads(remains)) + sum(map(len, _versions(remains)))

    def erase(self, remains: Remains) -> None:
        """Uploads come first, so that none is completed after the listing."""
        S3.confirm()
        for upload in _uploads(remains):
            S3.abort(upload)
            self.removed += 1
        refusals: list[str] = []
        pages = _versions(remains)
        while (versions := next(pages, None)) is not None:
            refused = S3.delete(versions)
            removed = len(versions) - len(refused)
            if remains.whole_tenant and removed:
                self.progressed(removed)
                # Not every server can go on listing from a version that has been deleted.
                pages, refusals = _versions(remains), []
            else:
                self.removed += removed
                refusals += refused
        if refusals:
            raise StoreUnavailable(
                f"S3 refused to delete {counted(len(refusals), 'version')} ({refusals[0]}). "
                "An object lock or a bucket policy may be keeping them."
            )


def _uploads(remains: Remains) -> list[Version]:
    names = _names(remains)
    found = S3.uploads(name_of(remains.tenant_id)) if names or remains.whole_tenant else []
    return found if remains.whole_tenant else [one for one in found if one.name in names]


def _versions(remains: Remains) -> Iterator[list[Version]]:
    """A tenant's by page. Anything less is listed whole first."""
    start, names = name_of(remains.tenant_id), _names(remains)
    if remains.whole_tenant:
        yield from S3.versions(start)
        return
    groups = groupby(sorted(names), lambda name: name[: len(start) + _NEIGHBOURS])
    starts = (commonprefix(list(group)) for _, group in groups)  # noqa: RUF071
    with ThreadPoolExecutor(_LISTINGS_AT_ONCE) as pool:
        listings = list(pool.map(lambda one: list(chain(*S3.versions(one))), starts))
    yield [one for listing in listings for one in listing if one.name in names]


def _names(remains: Remains) -> set[str]:
    return {name_of(remains.tenant_id, one) for one in remains.object_ids}
