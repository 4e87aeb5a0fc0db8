from pathlib import Path

from erasure.remains import Remains
from erasure.stores.base import Store
from lifecycle.keystore.grants import orphaned_by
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
        return [path for path in folder_of(remains.tenant_id).rglob("*") if path.is_file()]
    object_ids = orphaned_by(remains.content_ids, remains.parts)
    return [path_of(remains.tenant_id, one) for one in (*remains.export_ids, *object_ids)]
