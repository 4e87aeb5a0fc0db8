"""The kinds of node, and what each declares about itself."""

from collections.abc import Mapping
from typing import NamedTuple
from uuid import UUID

from django.db import models

from lifecycle.fates import DataClass
from lifecycle.ids import CONVERSATION_PREFIX
from lifecycle.keystore.models import KeyPurpose
from lifecycle.phrases import counted


class Kind(models.TextChoices):
    CONVERSATION = "conversation"
    MEMORY = "memory"
    DOCUMENT = "document"
    FILE = "file"
    ARTIFACT = "artifact"
    CHECKPOINT = "checkpoint"
    EXPORT = "export"


class Declaration(NamedTuple):
    plural: str
    prefix: str
    data_class: DataClass
    # Its keys say this, so that its kind is known even if a restore drops its row.
    purpose: KeyPurpose


KINDS: dict[str, Declaration] = {
    Kind.CONVERSATION: Declaration(
        "conversations", CONVERSATION_PREFIX, DataClass.RECORD, KeyPurpose.NODE
    ),
    Kind.MEMORY: Declaration("memories", "mem_", DataClass.DOCUMENT, KeyPurpose.MEMORY),
    Kind.DOCUMENT: Declaration("documents", "doc_", DataClass.DOCUMENT, KeyPurpose.DOCUMENT),
    Kind.FILE: Declaration("files", "file_", DataClass.OBJECT, KeyPurpose.FILE),
    Kind.ARTIFACT: Declaration("artifacts", "art_", DataClass.OBJECT, KeyPurpose.ARTIFACT),
    Kind.CHECKPOINT: Declaration("checkpoints", "ckpt_", DataClass.OBJECT, KeyPurpose.CHECKPOINT),
    Kind.EXPORT: Declaration("exports", "", DataClass.OBJECT, KeyPurpose.EXPORT),
}
DOCUMENTS = (Kind.MEMORY, Kind.DOCUMENT)
# These are stored as pieces, and a conversation as segments.
PIECED = (*DOCUMENTS, Kind.FILE, Kind.ARTIFACT, Kind.CHECKPOINT)
# All but export bundles, which are only copies.
CONTENT = (Kind.CONVERSATION, *PIECED)
KIND_OF_PURPOSE: dict[str, Kind] = {KINDS[kind].purpose: kind for kind in CONTENT}


def ref(kind: str, subject_id: UUID) -> str:
    """An id as every surface prints it."""
    return KINDS[kind].prefix + subject_id.hex if kind in CONTENT else str(subject_id)


def counted_kinds(counts: Mapping[str, int]) -> list[str]:
    """For example "3 memories" and "1 file", from counts by each kind's plural."""
    plurals = ((kind, KINDS[kind].plural) for kind in PIECED)
    return [counted(counts[name], kind, name) for kind, name in plurals if counts.get(name)]
