"""What a piece holds. These are stored, so a field may be added but never renamed."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

import msgspec

from lifecycle.jsontext import encode
from lifecycle.objects.blobs import Blob
from lifecycle.search.likeness import bands
from lifecycle.search.texts import data_text

# A file's own text is searched, and so held by a hold's words, up to this size.
SEARCHED_BYTES = 1024 * 1024

Reader = Callable[[Blob], Iterator[bytes]]
# A piece's space, agent and person.
Owners = tuple[UUID | None, UUID | None, UUID | None]


class Body(msgspec.Struct, omit_defaults=True, kw_only=True):
    def text(self, read: Reader) -> str:
        """All that a search looks at."""
        raise NotImplementedError

    def blobs(self) -> Sequence[Blob]:
        return ()

    def sure_marks(self, owners: Owners) -> list[bytes]:
        """What a piece that repeats it, or is about the same subject, surely shares with it."""
        return []

    def likely_marks(self, owners: Owners) -> list[bytes]:
        """What one that is like it probably does."""
        return []

    def marks(self, owners: Owners) -> list[bytes]:
        return self.sure_marks(owners) + self.likely_marks(owners)


class Finding(msgspec.Struct, frozen=True):
    category: str
    type: str
    action: str


class Observation(Body, tag="document"):
    """One version of a memory or another document."""

    document_kind: str
    content: str
    sha256: str
    observed_at: datetime
    valid_from: datetime
    # "agent", "user", or "person" if the person re-affirmed it.
    provenance: str
    preprocessing: str
    # A memory's subject key, or another document's name.
    subject: str | None = None
    valid_to: datetime | None = None
    source_ref: str | None = None
    model: str | None = None
    embedding_model: str | None = None
    metadata: dict[str, Any] = {}
    findings: list[Finding] = []
    # The memories that it replaces, once it is active.
    supersedes: list[UUID] = []

    def text(self, read: Reader) -> str:
        return data_text([self.content, self.subject, self.source_ref, self.metadata])

    def sure_marks(self, owners: Owners) -> list[bytes]:
        named = [("subject", self.subject.casefold())] if self.subject else []
        return [
            encode((self.document_kind, owners, *one)) for one in (("content", self.sha256), *named)
        ]

    def likely_marks(self, owners: Owners) -> list[bytes]:
        scope = encode(owners)
        return (
            [scope + band for band in bands(self.content)] if self.document_kind == "memory" else []
        )

    @property
    def store_name(self) -> tuple[tuple[str, ...], str] | None:
        """Its namespace and key, if it is an item of a LangGraph store."""
        match self.document_kind, self.metadata:
            case "store_item", {"namespace": [*labels], "key": str(key)}:
                return tuple(map(str, labels)), key
        return None

    def marks(self, owners: Owners) -> list[bytes]:
        found = super().marks(owners)
        if name := self.store_name:
            found.append(store_mark(owners[1], *name))
            found += (store_mark(owners[1], name[0][:n]) for n in range(len(name[0]) + 1))
        return found


def store_mark(agent_id: UUID | None, namespace: Sequence[str], key: str | None = None) -> bytes:
    """What one item of an agent's store has, or without a key, all under that namespace."""
    return encode(("store", agent_id, namespace, key))


class Upload(Body, tag="file"):
    name: str
    media_type: str
    blob: Blob

    def text(self, read: Reader) -> str:
        return f"{self.name}\n{self.own_text(read) or ''}"

    def own_text(self, read: Reader) -> str | None:
        """None unless it is a small file of UTF-8 text."""
        if self.blob.size > SEARCHED_BYTES:
            return None
        try:
            return b"".join(read(self.blob)).decode("utf-8-sig")
        except UnicodeDecodeError:
            return None

    def blobs(self) -> Sequence[Blob]:
        return (self.blob,)

    def sure_marks(self, owners: Owners) -> list[bytes]:
        return [encode(("object", owners[0], self.blob.sha256))]


class Draft(Upload, tag="version"):
    """One version of an artifact. Its name is where a promotion puts it in a space's folder."""

    title: str
    artifact_kind: str
    note: str = ""
    # The digest of the file in that folder that it was made from.
    base_sha256: str | None = None

    def text(self, read: Reader) -> str:
        return f"{self.title}\n{self.note}\n{super().text(read)}"


class Comment(Body, tag="comment"):
    comment: str

    def text(self, read: Reader) -> str:
        return self.comment


class Manifest(Body, tag="manifest"):
    """A checkpoint's files, by path."""

    files: dict[str, Blob]

    def text(self, read: Reader) -> str:
        return "\n".join(self.files)

    def blobs(self) -> Sequence[Blob]:
        return list(self.files.values())


class TurnLink(Body, tag="link"):
    """What ties a checkpoint to its conversation."""

    label: str | None = None
    turn: str | None = None

    def text(self, read: Reader) -> str:
        return self.label or ""


class Output(Upload, tag="output"):
    """An execution's stdout or stderr, or a file that it produced."""

    stream: str


class Said(Body):
    """The few texts of a tracked item. The first is what a list shows."""

    def text(self, read: Reader) -> str:
        return "\n".join(filter(None, msgspec.structs.astuple(self)))

    @property
    def headline(self) -> str:
        return next(filter(None, msgspec.structs.astuple(self)), "")


class Command(Said, tag="command"):
    command: str


class Workplace(Said, tag="workplace"):
    name: str


class Outgoing(Said, tag="outgoing"):
    message: str
    # The chat or the address, as its channel writes it.
    to: str | None = None


class Posting(Said, tag="posting"):
    title: str
    message: str | None = None


class Statement(Said, tag="statement"):
    statement: str


class Caller(Said, tag="caller"):
    identity: str
    name: str | None = None
    chat: str | None = None


decode_body = msgspec.json.Decoder(
    Observation
    | Upload
    | Draft
    | Comment
    | Manifest
    | TurnLink
    | Output
    | Command
    | Workplace
    | Outgoing
    | Posting
    | Statement
    | Caller
).decode
