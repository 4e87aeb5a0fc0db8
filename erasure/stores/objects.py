from pathlib import Path

from erasure.remains import Remains
from erasure.stores.base import Store
from lifecycle.objects.files import folder_of, path_of


class Objects(Store):
    name = "objects"
    title = "Files"
    proof = "A separate look found no encrypted file left."

    def count(self, remains: Remains) -> int:
        return sum(path.exists() for path in _paths(remains))

    def erase(self, remains: Remains) -> None:
        for path in _paths(remains):
            path.unlink(missing_ok=True)


def _paths(remains: Remains) -> list[Path]:
    if remains.whole_tenant:
        return list(folder_of(remains.tenant_id).glob("*"))
    return [path_of(remains.tenant_id, one) for one in remains.export_ids]
