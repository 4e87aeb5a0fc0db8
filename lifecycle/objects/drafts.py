"""An object on its way in. It can't be read until it is kept, and an erasure can still end it."""

import os
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import Any

from lifecycle.errors import Conflict, StoreUnavailable
from lifecycle.stores.s3 import S3, Absent, Bucket, Version, content_md5

# S3 takes parts of 5 MiB or more, and 10,000 of them.
PART_BYTES = 8 * 1024 * 1024


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _ended() -> Conflict:
    return Conflict("The upload stalled for too long, or an erasure ended it. Send it again.")


class Draft(ABC):
    @abstractmethod
    def write(self, data: bytes) -> object: ...

    @abstractmethod
    def flush(self) -> None:
        """Call it once, after the last write."""

    @abstractmethod
    def keep(self) -> None:
        """It is durable on return."""

    @abstractmethod
    def close(self) -> None:
        """Remove it, unless it was kept."""


class FileDraft(Draft):
    def __init__(self, incoming: Path, final: Path) -> None:
        for folder in (final.parent, incoming.parent):
            folder.mkdir(mode=0o700, exist_ok=True)
        self._incoming, self._final = incoming, final
        self._file = incoming.open("wb")

    def write(self, data: bytes) -> object:
        return self._file.write(data)

    def flush(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())

    def keep(self) -> None:
        try:
            self._incoming.rename(self._final)
        except FileNotFoundError:
            raise _ended() from None
        sync_folder(self._final.parent)

    def close(self) -> None:
        self._incoming.unlink(missing_ok=True)
        with suppress(OSError):  # On a full disk it would fail to write the rest once more.
            self._file.close()


class BucketDraft(Draft):
    """A multipart upload, however small: unlike a PUT, one that was aborted can't land later."""

    def __init__(self, name: str, bucket: Bucket = S3, **conditions: str) -> None:
        self._bucket, self._conditions = bucket, conditions
        self._upload = Version(name, bucket.call("create_multipart_upload", name)["UploadId"])
        self._pending, self._is_kept = bytearray(), False
        self._parts: list[dict[str, object]] = []

    def write(self, data: bytes) -> None:
        self._pending += data
        if len(self._pending) >= PART_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._pending:
            number = len(self._parts) + 1
            sent = self._call(
                "upload_part",
                PartNumber=number,
                Body=self._pending,
                ContentMD5=content_md5(self._pending),
            )
            self._parts.append({"PartNumber": number, "ETag": sent["ETag"]})
            self._pending = bytearray()

    def keep(self) -> None:
        self._call(
            "complete_multipart_upload", MultipartUpload={"Parts": self._parts}, **self._conditions
        )
        self._is_kept = True

    def close(self) -> None:
        if not self._is_kept:
            with suppress(StoreUnavailable):  # The reconciler collects it later.
                self._bucket.abort(self._upload)

    def _call(self, operation: str, **params: object) -> Any:
        try:
            return self._bucket.call(
                operation, self._upload.name, UploadId=self._upload.id, **params
            )
        except Absent:
            raise _ended() from None
