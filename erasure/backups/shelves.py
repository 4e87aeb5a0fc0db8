"""A folder or an S3 prefix, as named files that are each written whole or not at all."""

import fcntl
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

from lifecycle.errors import InvalidInput, StoreUnavailable
from lifecycle.ids import new_id
from lifecycle.keystore.scratch import overwrite
from lifecycle.objects.drafts import BucketDraft, Draft, FileDraft
from lifecycle.stores.s3 import Absent, Bucket, Overtaken

# What a conditional write expects to replace. Any other value is a file's tag.
ANYTHING, NOTHING = "anything", "nothing"
_INCOMING = "incoming"


class Shelf(ABC):
    """A failure is a StoreUnavailable, and a file that isn't there an Absent."""

    def prepare(self) -> None:  # noqa: B027
        """Call it once, before the first write."""

    @abstractmethod
    def writing(self, name: str, replacing: str = ANYTHING) -> AbstractContextManager[Draft]:
        """It is kept on leaving, unless the file has changed since it had that tag."""

    @abstractmethod
    def reading(self, name: str) -> AbstractContextManager[IO[bytes]]: ...

    @abstractmethod
    def tag(self, name: str) -> str:
        """It differs each time that the file is written, and is NOTHING if there is none."""

    @abstractmethod
    def names(self, folder: str) -> Iterator[str]:
        """Of all files below it."""

    @abstractmethod
    def remove(self, names: Iterable[str]) -> None: ...

    @abstractmethod
    def leftovers(self, name: str, *, removing: bool = False) -> int:
        """How many earlier versions and drafts of a file there are, or still are."""


def normalised(url: str) -> str:
    with suppress(ValueError, RuntimeError, OSError):
        if "://" not in url and url.strip():
            return str(Path(url).expanduser().resolve())
        if (parts := urlsplit(url)).scheme == "s3" and parts.netloc:
            return f"s3://{parts.netloc}/{parts.path.strip('/')}"
    raise InvalidInput("A destination is a folder, or s3://bucket/prefix.", param="to")


def shelf_at(url: str) -> Shelf:
    return _Prefix(url) if url.startswith("s3://") else _Folder(Path(url))


class _Folder(Shelf):
    def __init__(self, root: Path) -> None:
        self._root = root

    def prepare(self) -> None:
        with self._translating():
            self._root.mkdir(0o700, parents=True, exist_ok=True)

    @contextmanager
    def writing(self, name: str, replacing: str = ANYTHING) -> Iterator[Draft]:
        path, incoming = self._root / name, self._root / _INCOMING
        with self._translating(), ExitStack() as stack:
            # Never the root itself: if that is gone, a disk isn't mounted.
            for folder in reversed(Path(name).parents[:-1]):
                (self._root / folder).mkdir(0o700, exist_ok=True)
            incoming.mkdir(0o700, exist_ok=True)
            draft = FileDraft(incoming / f"{path.name}.{new_id().hex}", path)
            yield stack.enter_context(closing(draft))
            if replacing == ANYTHING:
                draft.keep()
                return
            fcntl.flock(stack.enter_context((incoming / "lock").open("a")), fcntl.LOCK_EX)
            if self.tag(name) != replacing:
                raise Overtaken
            old = None if replacing == NOTHING else stack.enter_context(path.open("r+b"))
            draft.keep()
            if old and not os.fstat(old.fileno()).st_nlink:
                overwrite(old)

    @contextmanager
    def reading(self, name: str) -> Iterator[IO[bytes]]:
        with self._translating():
            try:
                file = (self._root / name).open("rb")
            except FileNotFoundError:
                raise Absent(f"The destination has no {name}.") from None
        with file:
            yield file

    def tag(self, name: str) -> str:
        with self._translating(), suppress(FileNotFoundError):
            found = (self._root / name).stat()
            return f"{found.st_ino} {found.st_mtime_ns} {found.st_size}"
        return NOTHING

    def names(self, folder: str) -> Iterator[str]:
        for parent, _, files in os.walk(self._root / folder):
            start = Path(parent).relative_to(self._root).as_posix()
            yield from (f"{start}/{one}" for one in files)

    def remove(self, names: Iterable[str]) -> None:
        with self._translating():
            for path in [self._root / name for name in names]:
                path.unlink(missing_ok=True)
                with suppress(OSError):
                    path.parent.rmdir()

    def leftovers(self, name: str, *, removing: bool = False) -> int:
        drafts = list((self._root / _INCOMING).glob(f"{name}.*"))
        with self._translating():
            for path in drafts if removing else ():
                path.unlink(missing_ok=True)
        return 0 if removing else len(drafts)

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreUnavailable(
                f"The destination's folder can't be used: {error.strerror}.",
                "Mount it, make room on it, or let Vak's user write to it.",
            ) from None


class _AnyBucket(Bucket):
    setting = "the destination"

    def __init__(self, url: str) -> None:
        super().__init__()
        self._url = url

    @property
    def url(self) -> str:
        return self._url


class _Prefix(Shelf):
    def __init__(self, url: str) -> None:
        self._bucket = _AnyBucket(url)

    @contextmanager
    def writing(self, name: str, replacing: str = ANYTHING) -> Iterator[Draft]:
        known = {ANYTHING: {}, NOTHING: {"IfNoneMatch": "*"}}
        conditions = known.get(replacing, {"IfMatch": replacing})
        with closing(BucketDraft(name, self._bucket, **conditions)) as draft:
            yield draft
            if conditions and self.tag(name) != replacing:  # Some servers ignore the condition.
                raise Overtaken
            draft.keep()

    @contextmanager
    def reading(self, name: str) -> Iterator[IO[bytes]]:
        try:
            body = self._bucket.open(name)
        except Absent:
            raise Absent(f"The destination has no {name}.") from None
        with closing(body), self._bucket.translating():
            yield body

    def tag(self, name: str) -> str:
        with suppress(Absent):
            return str(self._bucket.call("head_object", name)["ETag"])
        return NOTHING

    def names(self, folder: str) -> Iterator[str]:
        return self._bucket.names(f"{folder}/" if folder else "")

    def remove(self, names: Iterable[str]) -> None:
        for name in list(names):
            pages = self._bucket.versions(name)
            if codes := self._bucket.delete([v for page in pages for v in page if v.name == name]):
                raise StoreUnavailable(f"S3 refused to delete {name} ({codes[0]}).")

    def leftovers(self, name: str, *, removing: bool = False) -> int:
        versions = [one for page in self._bucket.versions(name) for one in page if one.name == name]
        old = [one for one in versions if not one.is_latest]
        uploads = [one for one in self._bucket.uploads(name) if one.name == name]
        if not removing:
            return len(old) + len(uploads)
        for upload in uploads:
            self._bucket.abort(upload)
        return len(self._bucket.delete(old))
