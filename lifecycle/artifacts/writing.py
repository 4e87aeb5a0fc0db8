"""Making an artifact, adding versions and comments, and reviewing a version."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q

from lifecycle import sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.artifacts.models import Artifact
from lifecycle.artifacts.reading import Version, Work, get_artifact
from lifecycle.artifacts.shares import OWNER, has_role, require_role
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.models import Node, Piece, PieceStatus
from lifecycle.catalog.nodes import create_node
from lifecycle.conversations.speakers import named_person
from lifecycle.errors import Conflict, InvalidInput, NotAllowed
from lifecycle.jsontext import check_text
from lifecycle.keystore.keys import Source
from lifecycle.keystore.root import TenantKeys
from lifecycle.objects import blobs
from lifecycle.objects.paths import check_relative_path
from lifecycle.objects.uploads import File, add_upload, check_media_type, get_file
from lifecycle.people.models import Person
from lifecycle.pieces.bodies import Comment, Draft
from lifecycle.pieces.models import Happened
from lifecycle.pieces.sources import (
    Origin,
    Setting,
    cited_sources,
    inherited_sources,
    settle,
)
from lifecycle.pieces.writing import (
    add_piece,
    adding_pieces,
    lock_for_piece,
    lock_node,
    next_number,
    seal_detail,
    step,
)
from lifecycle.tenants.admission import lock_ancestors

LONGEST_COMMENT = 10_000
# Each verb: the statuses that it moves a version from, and the one that it moves it to.
REVIEWS = {
    "submit": ((PieceStatus.DRAFT,), PieceStatus.CANDIDATE),
    "approve": ((PieceStatus.DRAFT, PieceStatus.CANDIDATE), PieceStatus.VERIFIED),
    "reject": ((PieceStatus.DRAFT, PieceStatus.CANDIDATE), PieceStatus.REJECTED),
}


class Submission(NamedTuple):
    """A version, from either text or an uploaded file. What it leaves out is the last one's."""

    # Text, or a stream of bytes.
    content: str | Iterable[bytes] | None = None
    file_id: UUID | None = None
    path: str | None = None
    title: str | None = None
    kind: str | None = None
    media_type: str | None = None
    note: str | None = None
    base_sha256: str | None = None


@sql.retrying_deadlocks
def create_artifact(submission: Submission, origin: Origin, *, actor: Actor) -> UUID:
    """One that is made from a file has that file's sources and person too."""
    actor.require(Permission.WRITE_CONTENT)
    tenant, file = TenantKeys(actor.tenant_id), _file_of(submission, actor)
    with _drafted(submission, file, None, actor) as body, adding_pieces(tenant):
        setting = settle(tenant, origin, personal=True, actor=actor)
        if file:
            is_placed = origin.agent or origin.space or origin.derived_from
            setting = Setting(
                setting.place if is_placed else file.node.place,
                setting.person_id or file.piece.key.person_id,
                _with_those_of(file, setting.sources, actor),
            )
        node_id = create_node(Kind.ARTIFACT, setting.place, person_id=setting.person_id)
        Artifact.objects.create(tenant_id=actor.tenant_id, node_id=node_id)
        _add(tenant, node_id, setting, body, file, actor)
    return node_id


@sql.retrying_deadlocks
def add_version(node_id: UUID, submission: Submission, origin: Origin, *, actor: Actor) -> int:
    """Give its number. No version is ever changed. Without sources it has the last one's."""
    actor.require(Permission.WRITE_CONTENT)
    work, tenant = get_artifact(node_id, writing=True, actor=actor), TenantKeys(actor.tenant_id)
    require_role(work.node, "editor", actor)
    file = _file_of(submission, actor)
    with _drafted(submission, file, work.latest.body, actor) as body, adding_pieces(tenant):
        lock_ancestors(work.node.place, growing=True)
        person_id = named_person(tenant, origin.person, actor)
        person_id = person_id or (file and file.piece.key.person_id) or _living_owner(work)
        lock_for_piece(work.node, person_id, actor)
        sources = cited_sources(tenant, origin.derived_from, person_id, actor)
        sources = _with_those_of(file, sources, actor) if file else sources
        sources = sources or inherited_sources(node_id, work.latest.key.id)
        if not sources and person_id != work.node.person_id:
            # It is an edit of the owner's work, and must not outlive that.
            theirs = [one for one in work.versions if one.key.person_id == work.node.person_id]
            sources = [Source(node_id, lock_open(one).key_id) for one in theirs[-1:]]
        return _add(
            tenant, node_id, Setting(work.node.place, person_id, sources), body, file, actor
        )


@sql.retrying_deadlocks
def add_comment(
    node_id: UUID, text: str, number: int | None = None, *, person: str | None = None, actor: Actor
) -> UUID:
    """Give its id. It goes with the version that it is on, or with its author."""
    if not actor.can(Permission.REVIEW_CONTENT):
        actor.require(Permission.WRITE_CONTENT)
    work, tenant = get_artifact(node_id, writing=True, actor=actor), TenantKeys(actor.tenant_id)
    require_role(work.node, "commenter", actor)
    body, version = (
        Comment(comment=check_text(text, "comment", LONGEST_COMMENT)),
        work.version(number),
    )
    with adding_pieces(tenant):
        lock_ancestors(work.node.place, growing=True)
        person_id = named_person(tenant, person, actor)
        lock_for_piece(work.node, person_id, actor)
        lock_open(version)
        setting = Setting(work.node.place, person_id, [Source(node_id, version.key.id)])
        return add_piece(
            tenant, Kind.ARTIFACT, node_id, setting, body, actor, number=version.number
        ).id


def review(
    node_id: UUID, number: int | None, verb: str, note: str | None = None, *, actor: Actor
) -> None:
    """An agent can submit a version. Only a user can approve or reject one."""
    work = get_artifact(node_id, writing=True, actor=actor)
    require_role(work.node, "editor" if verb == "submit" else "owner", actor)
    if verb != "submit" and actor.agent_id:
        raise NotAllowed("An agent can't review an artifact. Its owner or a steward does that.")
    version, (movable, status) = work.version(number), REVIEWS[verb]
    note = None if note is None else check_text(note, "note", LONGEST_COMMENT)
    if note and not has_role(work.node, OWNER, actor):  # Their words must go with them.
        add_comment(node_id, note, version.number, actor=actor)
        note = None
    with transaction.atomic():
        lock_ancestors(work.node.place, growing=False)
        lock_node(node_id, actor)
        before = lock_open(version).status
        if before == status:
            return
        if before not in movable:
            raise Conflict(f"That version is {before}. Add a new one.", code="wrong_state")
        Piece.objects.filter(pk=version.key.id).update(status=status)
        Node.objects.filter(pk=node_id).update(revision=F("revision") + 1)
        own, detail = Source(node_id, version.key.id), seal_detail(version.key, {"note": note})
        by = log.Trace.of(actor)
        step(actor.tenant_id, own, Happened.REVIEWED, status, by, detail=detail).save()
        fact = log.Fact(Event.VERSION_REVIEWED, Kind.ARTIFACT, node_id, before, status)
        log.record(actor, fact._replace(amount=version.number))


def lock_open(version: Version) -> Piece:
    pieces = Piece.objects.filter(pk=version.key.id, hidden=False).defer("body")
    for piece in pieces.select_for_update(no_key=True):
        return piece
    raise NotAllowed("That version is being erased.", code="fenced")


def _living_owner(work: Work) -> UUID | None:
    owner = Person.objects.filter(Q(pk=work.node.person_id), erased_at=None)
    return owner.values_list("id", flat=True).first()


def _file_of(submission: Submission, actor: Actor) -> File | None:
    if (submission.content is None) == (submission.file_id is None):
        raise InvalidInput("Give either `content` or `file`.", param="content")
    return get_file(submission.file_id, writing=True, actor=actor) if submission.file_id else None


def _with_those_of(file: File, sources: list[Source], actor: Actor) -> list[Source]:
    lock_node(file.node.id, actor)
    return list({*sources, *inherited_sources(file.node.id, file.piece.key.id)})


@contextmanager
def _drafted(
    given: Submission, file: File | None, last: Draft | None, actor: Actor
) -> Iterator[Draft]:
    path = given.path or (last and last.name) or (file and file.piece.body.name) or ""
    path = check_relative_path(path)
    if given.base_sha256 and not re.fullmatch("[0-9a-f]{64}", given.base_sha256):
        raise InvalidInput("`base_sha256` must be 64 lower-case hex digits.", param="base_sha256")
    media_type = given.media_type or (file and file.piece.body.media_type) or None
    fields: dict[str, Any] = {
        "name": path,
        "media_type": check_media_type(media_type, path),
        "title": check_text(given.title or (last.title if last else path), "title", 500),
        "artifact_kind": check_text(
            given.kind or (last.artifact_kind if last else "file"), "kind", 50
        ),
        "note": check_text(given.note, "note", LONGEST_COMMENT) if given.note else "",
        "base_sha256": given.base_sha256 or None,
    }
    if file:
        yield Draft(blob=file.piece.body.blob, **fields)
    else:
        chunks = [given.content.encode()] if isinstance(given.content, str) else given.content
        with blobs.received(actor.tenant_id, chunks or ()) as blob:
            yield Draft(blob=blob, **fields)


def _add(
    tenant: TenantKeys,
    node_id: UUID,
    setting: Setting,
    body: Draft,
    file: File | None,
    actor: Actor,
) -> int:
    number, status = next_number(node_id), PieceStatus.DRAFT.value
    add = add_piece if file else add_upload
    add(tenant, Kind.ARTIFACT, node_id, setting, body, actor, number=number, status=status)
    return number
