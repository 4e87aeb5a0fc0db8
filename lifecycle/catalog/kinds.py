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
    EXECUTION = "execution"
    ENVIRONMENT = "environment"
    DELIVERY = "delivery"
    INBOX_ENTRY = "inbox_entry"
    COMMITMENT = "commitment"
    SENDER = "sender"
    RUN = "run"
    SCHEDULE = "schedule"
    ENDPOINT = "endpoint"
    EXPORT = "export"


class Declaration(NamedTuple):
    plural: str
    prefix: str
    data_class: DataClass
    # Its keys say this, so that its kind is known even if a restore drops its row.
    purpose: KeyPurpose | None
    # The class of retention rule that it follows, if that isn't named after it.
    rule: str = ""


KINDS: dict[str, Declaration] = {
    Kind.CONVERSATION: Declaration(
        "conversations", CONVERSATION_PREFIX, DataClass.RECORD, KeyPurpose.NODE
    ),
    Kind.MEMORY: Declaration("memories", "mem_", DataClass.DOCUMENT, KeyPurpose.MEMORY),
    Kind.DOCUMENT: Declaration("documents", "doc_", DataClass.DOCUMENT, KeyPurpose.DOCUMENT),
    Kind.FILE: Declaration("files", "file_", DataClass.OBJECT, KeyPurpose.FILE),
    Kind.ARTIFACT: Declaration("artifacts", "art_", DataClass.OBJECT, KeyPurpose.ARTIFACT),
    Kind.CHECKPOINT: Declaration("checkpoints", "ckpt_", DataClass.OBJECT, KeyPurpose.CHECKPOINT),
    Kind.EXECUTION: Declaration("executions", "exec_", DataClass.OBJECT, KeyPurpose.EXECUTION),
    Kind.ENVIRONMENT: Declaration("environments", "env_", DataClass.RECORD, KeyPurpose.ENVIRONMENT),
    Kind.DELIVERY: Declaration("deliveries", "dlv_", DataClass.RECORD, KeyPurpose.DELIVERY),
    Kind.INBOX_ENTRY: Declaration(
        "inbox_entries", "inb_", DataClass.RECORD, KeyPurpose.INBOX_ENTRY, "inbox"
    ),
    Kind.COMMITMENT: Declaration("commitments", "cmt_", DataClass.RECORD, KeyPurpose.COMMITMENT),
    Kind.SENDER: Declaration("senders", "snd_", DataClass.RECORD, KeyPurpose.SENDER, "allowlist"),
    Kind.RUN: Declaration("runs", "", DataClass.RECORD, None),
    Kind.SCHEDULE: Declaration("schedules", "", DataClass.DESIRED_STATE, None, "run"),
    Kind.ENDPOINT: Declaration("endpoints", "", DataClass.DESIRED_STATE, None, "delivery"),
    Kind.EXPORT: Declaration("exports", "", DataClass.OBJECT, KeyPurpose.EXPORT),
}
DOCUMENTS = (Kind.MEMORY, Kind.DOCUMENT)
# Each has a state of its own. Its node is active while it is under way, and doesn't expire then.
# Once it has settled its node is archived, and its rule counts from that time.
TRACKED = (
    Kind.EXECUTION,
    Kind.ENVIRONMENT,
    Kind.DELIVERY,
    Kind.INBOX_ENTRY,
    Kind.COMMITMENT,
    Kind.SENDER,
)
# These are part of their conversation's record, so its minimum keep is theirs too.
ATTACHED = (Kind.FILE, *(kind for kind in TRACKED if kind is not Kind.SENDER))
# These are stored as pieces, and a conversation as segments.
PIECED = (*DOCUMENTS, Kind.FILE, Kind.ARTIFACT, Kind.CHECKPOINT, *TRACKED)
# Whatever has words or files of its own. An export bundle is only a copy.
CONTENT = (Kind.CONVERSATION, *PIECED)
# These have only ids, codes and times. One is active while it lasts as long as its agent, or as
# the conversation that it is part of, and archived if it follows a rule of its own.
KEYLESS = tuple(kind for kind in Kind if KINDS[kind].purpose is None)
# These end by themselves, and would take along whatever was derived from them.
NO_SOURCE = (
    Kind.CHECKPOINT,
    Kind.EXPORT,
    Kind.ENVIRONMENT,
    Kind.INBOX_ENTRY,
    Kind.SENDER,
    *KEYLESS,
)
KIND_OF_PURPOSE: dict[str, Kind] = {str(KINDS[kind].purpose): kind for kind in CONTENT}


def ref(kind: str, subject_id: UUID) -> str:
    """An id as every surface prints it."""
    return KINDS[kind].prefix + subject_id.hex if kind in CONTENT else str(subject_id)


def noun(kind: str) -> str:
    return kind.replace("_", " ")


def nouns(kind: str) -> str:
    return noun(KINDS[kind].plural)


def counted_kinds(counts: Mapping[str, int]) -> list[str]:
    """For example "3 memories" and "1 file", from counts by each kind's plural."""
    numbers = ((kind, counts.get(KINDS[kind].plural)) for kind in (*PIECED, *KEYLESS))
    return [counted(number, noun(kind), nouns(kind)) for kind, number in numbers if number]
