"""Writing an approved version into its space's folder on this machine."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

from django.conf import settings

from lifecycle.access.actor import Actor, Permission, Via
from lifecycle.artifacts.publishing import approved_version
from lifecycle.artifacts.reading import Version, Work, get_artifact
from lifecycle.artifacts.writing import lock_open
from lifecycle.audit.events import Event
from lifecycle.audit.log import Fact
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.models import Piece, PieceStatus
from lifecycle.errors import Conflict, InvalidInput
from lifecycle.journal.decisions import decide
from lifecycle.journal.entries import Applying, Entry
from lifecycle.keystore.keys import Source
from lifecycle.objects.drafts import sync_folder
from lifecycle.objects.paths import check_relative_path
from lifecycle.pieces.models import Happened
from lifecycle.pieces.writing import lock_node, seal_detail, step
from lifecycle.tenants.bindings import BoundFolder, bindings_of

# Stands for the digest of a file that isn't there.
ABSENT = "absent"


class Promotion(NamedTuple):
    version: int
    machine: str
    path: str
    sha256: str
    # The digest of the file that it replaced, if there was one.
    replaced_sha256: str | None


class Planned(NamedTuple):
    version: Version
    path: str
    target: Path
    # The digest of the file that is there now, and whether Vak expected another.
    there: str
    has_changed: bool


class Promoted(Entry, tag="artifact.promoted"):
    piece: Source
    number: int
    # The Promotion, sealed under the version's key.
    detail: bytes

    def apply(self, to: Applying) -> None:
        if Piece.objects.filter(pk=self.piece.key_id).exists():
            status, event = PieceStatus.VERIFIED, Happened.PROMOTED
            step(
                to.tenant_id, self.piece, event, status, to.trace, at=to.at, detail=self.detail
            ).save()
        to.audit(Fact(Event.PROMOTED, Kind.ARTIFACT, self.piece.node_id, amount=self.number))


def promotions(work: Work) -> list[Promotion]:
    return [Promotion(**one.detail) for one in work.history() if one.event == Happened.PROMOTED]


def plan_promotion(
    node_id: UUID, machine: str, number: int | None = None, *, path: str | None = None, actor: Actor
) -> Planned:
    """Call it on `machine` only. It writes nothing."""
    actor.require(Permission.REVIEW_CONTENT)
    work = get_artifact(node_id, actor=actor)
    version = approved_version(work, number)
    path, body = check_relative_path(path or version.body.name), version.body
    with _explained():
        target = _target(folder_for(work, machine, actor=actor), path)
        there = _digest_of(target)
    earlier = [one.sha256 for one in promotions(work) if (one.machine, one.path) == (machine, path)]
    expected = {body.blob.sha256, body.base_sha256 or ABSENT, *earlier[-1:]}
    return Planned(version, path, target, there, has_changed=there not in expected)


def folder_for(work: Work, machine: str, *, actor: Actor) -> BoundFolder:
    assert work.node.space
    bound = [one for one in bindings_of(work.node.space, actor=actor) if one.machine == machine]
    if bound and not (bound[0].is_local or actor.via is Via.CLI):
        raise Conflict(
            "The server writes only into a folder that was bound from its own shell. "
            "Run `vak spaces bind` there.",
            code="not_bound",
        )
    if not (bound and bound[0].trusted and Path(bound[0].path).is_dir()):
        raise Conflict(
            f"Its space has no trusted folder on {machine}. Bind one there, and trust it.",
            code="not_bound",
        )
    return bound[0]


def promote(
    node_id: UUID,
    machine: str,
    number: int | None = None,
    *,
    path: str | None = None,
    replacing: str | None = None,
    actor: Actor,
) -> Promotion:
    """Call it on `machine` only. The file appears whole, or not at all.

    A file that is there must be the one that the version was made from, the one that was last
    promoted there, or the one whose digest is `replacing`.
    """
    planned = plan_promotion(node_id, machine, number, path=path, actor=actor)
    if planned.has_changed and replacing != planned.there:
        raise _changed(planned.there, actor)
    with _explained():
        return _carry_out(planned, machine, actor)


def _carry_out(planned: Planned, machine: str, actor: Actor) -> Promotion:
    version, path, target, there, _ = planned
    node_id, before = version.node_id, None if there == ABSENT else there
    promotion = Promotion(version.number, machine, path, version.body.blob.sha256, before)

    def check() -> Promoted:
        lock_node(node_id, actor)
        lock_open(version)
        _unchanged(target, there, actor)
        detail = seal_detail(version.key, promotion._asdict())
        return Promoted(Source(node_id, version.key.id), version.number, detail)

    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".vak-{secrets.token_hex(8)}")
    try:
        _write(draft, version)
        # Recorded first: a receipt may name a copy that was never made, but must miss none.
        decide(actor, check)
        if before is None:
            os.link(draft, target)  # Unlike a rename, it fails if a file has just appeared there.
        else:
            shutil.copymode(target, draft)
            _unchanged(target, there, actor)
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(target.parent)
    return promotion


def _target(folder: BoundFolder, path: str) -> Path:
    target = Path(folder.path).resolve() / path
    if target.is_relative_to(settings.VAK_HOME.path):
        why = "is in Vak's own data folder"
    elif target.resolve() != target or (target.exists() and not target.is_file()):
        why = "goes through a symbolic link, or is not a plain file"
    else:
        return target
    raise InvalidInput(f"That path {why}.", code="path_outside", param="path")


def _digest_of(target: Path) -> str:
    try:
        with target.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return ABSENT


def _unchanged(target: Path, expected: str, actor: Actor) -> None:
    if (digest := _digest_of(target)) != expected:
        raise _changed(digest, actor)


def _changed(digest: str, actor: Actor) -> Conflict:
    option = "--replace" if actor.via is Via.CLI else "`replace` as"
    return Conflict(
        "The file there has changed, or wasn't put there by Vak. To write over it anyway, "
        f"give {option} {digest}.",
        code="target_changed",
    )


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInput(
            f"The file in the space's folder can't be written: {error.strerror}", code="bad_path"
        ) from None


def _write(path: Path, version: Version) -> None:
    with path.open("xb") as file:
        file.writelines(version.read(version.body.blob))
        file.flush()
        os.fsync(file.fileno())
