"""Writing an approved version into its space's folder on this machine."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

from lifecycle.access.actor import Actor, Permission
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
from lifecycle.tenants.bindings import bindings_of

# Stands for the digest of a file that isn't there.
ABSENT = "absent"


class Promotion(NamedTuple):
    version: int
    machine: str
    path: str
    sha256: str
    # The digest of the file that it replaced, if there was one.
    replaced_sha256: str | None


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
    actor.require(Permission.REVIEW_CONTENT)
    work = get_artifact(node_id, actor=actor)
    version = approved_version(work, number)
    path, blob = check_relative_path(path or version.body.name), version.body.blob
    target = _target(work, machine, path, actor)
    earlier = [one.sha256 for one in promotions(work) if (one.machine, one.path) == (machine, path)]
    expected = {blob.sha256, replacing, version.body.base_sha256, *earlier[-1:]} - {None}
    may_be_absent = not version.body.base_sha256 or replacing == ABSENT
    before = _unchanged(target, expected | {None} if may_be_absent else expected)
    promotion = Promotion(version.number, machine, path, blob.sha256, before)

    def check() -> Promoted:
        lock_node(node_id, actor)
        lock_open(version)
        _unchanged(target, {before})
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
            _unchanged(target, {before})
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(target.parent)
    return promotion


def _target(work: Work, machine: str, path: str, actor: Actor) -> Path:
    assert work.node.space
    bound = [one for one in bindings_of(work.node.space, actor=actor) if one.machine == machine]
    if not (bound and bound[0].trusted and Path(bound[0].path).is_dir()):
        raise Conflict(
            f"Its space has no trusted folder on {machine}. Bind one there, and trust it.",
            code="not_bound",
        )
    folder = Path(bound[0].path).resolve()
    target = folder / path
    if target.resolve() != target or (target.exists() and not target.is_file()):
        raise InvalidInput(
            "That path goes through a symbolic link, or is not a plain file.",
            code="path_outside",
            param="path",
        )
    return target


def _unchanged(target: Path, expected: Collection[str | None]) -> str | None:
    """Give the file's digest, or None if there is no file."""
    digest = None
    if target.exists():
        with target.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    if digest not in expected:
        raise Conflict(
            "The file there has changed, or wasn't put there by Vak. To write over it anyway, "
            f"give --replace {digest or ABSENT}.",
            code="target_changed",
        )
    return digest


def _write(path: Path, version: Version) -> None:
    with path.open("xb") as file:
        file.writelines(version.read(version.body.blob))
        file.flush()
        os.fsync(file.fileno())
