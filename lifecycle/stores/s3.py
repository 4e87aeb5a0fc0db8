"""An S3 bucket. Every name here is below the prefix of VAK_S3_URL."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import md5
from importlib import import_module
from typing import IO, Any, NamedTuple
from urllib.parse import urlsplit

from lifecycle.errors import StoreUnavailable
from lifecycle.stores.optional import OptionalStore

# The most that S3 lists or deletes in one request.
PAGE = 1000
_MARK = "vak-store"


class Absent(StoreUnavailable):
    """The object or the upload isn't there."""


class Overtaken(StoreUnavailable):
    def __init__(self) -> None:
        super().__init__("Another process wrote there at the same moment. Try again.")


class Version(NamedTuple):
    """An object's version, a delete marker, or an unfinished upload."""

    name: str
    id: str
    is_latest: bool = False


@cache
def _client(url: str, seconds: int = 30) -> Any:
    config = import_module("botocore.config").Config(
        connect_timeout=3,
        read_timeout=seconds,
        max_pool_connections=32,
        retries={"mode": "standard", "total_max_attempts": 2},
        # Not every S3 server takes the newer checksums. All take Content-MD5.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    client = import_module("boto3").session.Session().client("s3", config=config)
    client.meta.events.register("before-call.s3.DeleteObjects", _add_md5)
    return client


def _add_md5(params: dict[str, Any], **_: object) -> None:
    """Older servers refuse a bulk delete without it, and boto3 no longer sends it."""
    params["headers"]["Content-MD5"] = content_md5(params["body"])


def content_md5(data: bytes | bytearray) -> str:
    return b64encode(md5(data, usedforsecurity=False).digest()).decode()


class Bucket(OptionalStore):
    name = "s3"
    title = "S3"

    @property
    def prefix(self) -> str:
        path = urlsplit(self.url).path.strip("/")
        return f"{path}/" if path else ""

    @contextmanager
    def translating(self) -> Iterator[None]:
        errors, http = map(import_module, ("botocore.exceptions", "urllib3.exceptions"))
        try:
            yield
        except errors.ClientError as error:
            code = error.response.get("Error", {}).get("Code", "")
            if code in ("NoSuchKey", "NoSuchUpload", "404"):
                raise Absent(f"S3 doesn't have it ({code}).") from None
            if code in ("PreconditionFailed", "ConditionalRequestConflict"):
                raise Overtaken from None
            if code == "NoSuchBucket":
                mend = f"Create the bucket, or correct {self.setting}."
                raise StoreUnavailable("S3 has no such bucket.", mend) from None
            raise self.silent(code) from None
        except (errors.BotoCoreError, http.HTTPError) as error:
            raise self.silent(type(error).__name__) from None

    def call(self, operation: str, name: str | None = None, **params: Any) -> Any:
        if name is not None:
            params["Key"] = self.prefix + name
        with self.translating():
            return getattr(_client(self.url), operation)(Bucket=self._bucket, **params)

    def open(self, name: str, span: range | None = None) -> IO[bytes]:
        """Read from it inside `translating`."""
        part = {"Range": f"bytes={span[0]}-{span[-1]}"} if span else {}
        body: IO[bytes] = self.call("get_object", name, **part)["Body"]
        return body

    def has(self, name: str) -> bool:
        with suppress(Absent):
            return bool(self.call("head_object", name))
        return False

    def versions(self, start: str) -> Iterator[list[Version]]:
        """By page: all of the objects whose name starts so, and their delete markers."""
        for page in self._pages("list_object_versions", Prefix=self.prefix + start):
            found = (*page.get("Versions", ()), *page.get("DeleteMarkers", ()))
            yield [
                Version(one["Key"].removeprefix(self.prefix), one["VersionId"], one["IsLatest"])
                for one in found
            ]

    def names(self, start: str) -> Iterator[str]:
        for page in self._pages("list_objects_v2", Prefix=self.prefix + start):
            yield from (one["Key"].removeprefix(self.prefix) for one in page.get("Contents", ()))

    def uploads(self, start: str) -> list[Version]:
        """Those that are unfinished. It lists the bucket's, since MinIO misses them by prefix."""
        return [
            Version(one["Key"].removeprefix(self.prefix), one["UploadId"])
            for page in self._pages("list_multipart_uploads")
            for one in page.get("Uploads", ())
            if one["Key"].startswith(self.prefix + start)
        ]

    def abort(self, upload: Version) -> None:
        with suppress(Absent):
            self.call("abort_multipart_upload", upload.name, UploadId=upload.id)

    def delete(self, versions: Sequence[Version]) -> list[str]:
        """Give the error code of each that stays. S3 answers 200 even so."""
        codes = []
        for at in range(0, len(versions), PAGE):
            named = [
                {"Key": self.prefix + one.name, "VersionId": one.id}
                for one in versions[at : at + PAGE]
            ]
            answer = self.call("delete_objects", Delete={"Objects": named, "Quiet": True})
            codes += [error.get("Code", "") for error in answer.get("Errors", ())]
        return codes

    def read_mark(self) -> str | None:
        where = {"Bucket": self._bucket, "Key": self.prefix + _MARK}
        with suppress(Absent), self.translating():
            mark: bytes = _client(self.url, 3).get_object(**where)["Body"].read()
            return mark.decode(errors="replace")
        return None

    def set_up(self, mark: str) -> None:
        self.call("put_object", _MARK, Body=mark.encode(), ContentMD5=content_md5(mark.encode()))

    @property
    def _bucket(self) -> str:
        return urlsplit(self.url).netloc

    def _pages(self, operation: str, **params: Any) -> Iterator[Any]:
        with self.translating():
            pages = _client(self.url).get_paginator(operation)
            yield from pages.paginate(
                Bucket=self._bucket, PaginationConfig={"PageSize": PAGE}, **params
            )


S3 = Bucket()
