from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from erasure.remains import Remains
from erasure.stores.base import OutOfTime, Store
from lifecycle import pacing
from lifecycle.objects.files import folder_of, incoming_folder


class Objects(Store):
    name = "objects"
    title = "Files"
    proof = "A separate look found no encrypted file left."
    is_paced = True

    def count(self, remains: Remains) -> int:
        return sum(path.exists() for path in _paths(remains))

    def erase(self, remains: Remains) -> None:
        for path in _paths(remains):
            with suppress(FileNotFoundError):
                path.unlink()
                self.removed += 1
                pacing.spend(files=1)
            if remains.whole_tenant and not self.has_time():
                raise OutOfTime
        for folder in _folders(remains) if remains.whole_tenant else ():
            with suppress(OSError):
                folder.rmdir()


def _folders(remains: Remains) -> tuple[Path, Path]:
    """Drafts come first, so that none is kept after its final place has been looked at."""
    return incoming_folder(remains.tenant_id), folder_of(remains.tenant_id)


def _paths(remains: Remains) -> Iterator[Path]:
    if remains.whole_tenant:
        set_aside = Path(settings.VAK_HOME.quarantine, remains.tenant_id.hex).rglob("*")
        yield from (path for path in set_aside if not path.is_dir() or path.is_symlink())
    for folder in _folders(remains):
        if remains.whole_tenant:
            yield from (path for path in folder.glob("*") if path.is_file())
        else:
            yield from (folder / one.hex for one in remains.object_ids)
