"""Capturing, reading and pruning checkpoints.

The manifest belongs to the space. Only the link, with its label and turn, goes with the
conversation.
"""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import F, Max, QuerySet, Value
from django.db.models.functions import Greatest

from lifecycle import clock
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit import log
from lifecycle.audit.events import Cause, Event
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.listing import all_nodes
from lifecycle.catalog.models import Node, NodeQuerySet, Piece, days_after, leased
from lifecycle.catalog.nodes import NO_SUCH_NODE, create_node
from lifecycle.catalog.states import facts_about
from lifecycle.checkpoints.models import Capture
from lifecycle.errors import InvalidInput, NotAllowed, NotFound
from lifecycle.jsontext import check_text
from lifecycle.keystore.root import TenantKeys
from lifecycle.objects.blobs import Blob
from lifecycle.objects.paths import check_relative_path
from lifecycle.objects.uploads import in_conversation
from lifecycle.pieces.bodies import Body, Manifest, TurnLink, Upload
from lifecycle.pieces.opening import Opened, having, open_listed, open_node, open_stored
from lifecycle.pieces.writing import add_piece, adding_pieces

# While a conversation goes on it keeps its baseline, and this many of its latest.
KEPT_WHILE_OPEN = 20
MAX_FILES = 10_000


class Checkpoint(NamedTuple):
    node: Node
    manifest: Opened[Manifest]
    # Both are None once its conversation is hidden or erased.
    link: Opened[TurnLink] | None
    capture: Capture | None


def capture(
    conversation_id: UUID,
    files: Mapping[str, UUID | None],
    *,
    base_id: UUID | None = None,
    label: str | None = None,
    turn: str | None = None,
    person: str | None = None,
    actor: Actor,
) -> UUID:
    """`files` gives each path's uploaded file. With a base, it gives only what has changed since,
    and None for a path that is gone.
    """
    actor.require(Permission.WRITE_CONTENT)
    if actor.person_id:
        raise NotAllowed("Checkpoints belong to a space, so a member can't capture one.")
    link = TurnLink(
        label=None if label is None else check_text(label, "label", 500),
        turn=None if turn is None else check_text(turn, "turn", 500),
    )
    tenant = TenantKeys(actor.tenant_id)
    base = get_checkpoint(base_id, writing=True, actor=actor).manifest.body.files if base_id else {}
    manifest = _manifest(tenant, base, files, actor)
    with adding_pieces(tenant):
        setting = in_conversation(conversation_id, person, actor)
        node_id = create_node(Kind.CHECKPOINT, setting.place)
        own = setting._replace(person_id=None, sources=[])
        add_piece(tenant, Kind.CHECKPOINT, node_id, own, manifest, actor)
        key = add_piece(tenant, Kind.CHECKPOINT, node_id, setting, link, actor)
        series = Capture.objects.filter(conversation_id=conversation_id)
        number = (series.aggregate(last=Max("number"))["last"] or 0) + 1
        series.filter(number__gt=1, pruned=False).update(spare=True)
        Capture.objects.create(
            tenant_id=actor.tenant_id,
            node_id=node_id,
            key_id=key.id,
            conversation_id=conversation_id,
            number=number,
        )
        _renew(series.filter(pruned=False))
        _prune(series.filter(spare=True, number__lte=number - KEPT_WHILE_OPEN), actor.tenant_id)
    return node_id


def check_count(files: int) -> None:
    if files > MAX_FILES:
        raise InvalidInput(f"A checkpoint has at most {MAX_FILES:,} files.", param="files")


def get_checkpoint(node_id: UUID, *, writing: bool = False, actor: Actor) -> Checkpoint:
    node, pieces = open_node(node_id, [Kind.CHECKPOINT], writing=writing, actor=actor)
    for checkpoint in _assembled([node], {node_id: pieces}):
        return checkpoint
    raise NotFound(NO_SUCH_NODE)


def list_checkpoints(conversation_id: UUID | None = None, *, actor: Actor) -> NodeQuerySet:
    """Newest first."""
    nodes = all_nodes([Kind.CHECKPOINT], actor=actor).readable()
    if conversation_id is None:
        return nodes
    linked = Piece.objects.filter(node__in=nodes.values("pk"), hidden=False).values("key_id")
    series = Capture.objects.filter(conversation_id=conversation_id, key_id__in=linked)
    return nodes.filter(pk__in=series.values("node_id"))


def opened_checkpoints(nodes: Sequence[Node], *, actor: Actor) -> list[Checkpoint]:
    return _assembled(nodes, open_listed(nodes, actor=actor))


def file_in(checkpoint: Checkpoint, path: str) -> Blob:
    if blob := checkpoint.manifest.body.files.get(path):
        return blob
    raise NotFound("This checkpoint has no file at that path.")


def prunable(tenant_id: UUID, now: datetime) -> QuerySet[Capture]:
    """All but the baseline and the last, of each conversation that has gone idle."""
    spare = Capture.objects.filter(tenant_id=tenant_id, spare=True)
    live = Node.objects.filter(leased(now), tenant_id=tenant_id).values("id")
    return spare.exclude(conversation_id__in=live).exclude(node_id__in=live)


def prune_idle(tenant_id: UUID, node_ids: Collection[UUID]) -> None:
    with transaction.atomic():
        _prune(prunable(tenant_id, clock.now()).filter(node_id__among=node_ids), tenant_id)


def _prune(captures: QuerySet[Capture], tenant_id: UUID) -> None:
    """Hide them and make them due. Policy erases them unless a hold or a minimum keep applies."""
    ids, now = list(captures.values_list("node_id", flat=True)), clock.now()
    if ids:
        Capture.objects.filter(node_id__among=ids).update(pruned=True, spare=False)
        Piece.objects.filter(node_id__among=ids).update(past_since=now, due_at=now)
        facts = facts_about(Node.objects.filter(id__among=ids), Event.PRUNED, cause=Cause.POLICY)
        log.record(Actor.system(tenant_id), *facts)


def _renew(captures: QuerySet[Capture]) -> None:
    """A series is kept as a whole, from its latest capture on."""
    now = clock.now()
    Node.objects.filter(pk__in=captures.values("node_id")).intact().update(
        last_activity=now, due_at=Greatest("due_at", days_after(Value(now), F("expire_days")))
    )


def _manifest(
    tenant: TenantKeys, base: Mapping[str, Blob], files: Mapping[str, UUID | None], actor: Actor
) -> Manifest:
    check_count(len(files))
    uploads = Node.objects.visible_to(actor).filter(kind=Kind.FILE)
    ids = uploads.filter(id__among={*filter(None, files.values())}).values_list("id", flat=True)
    opened, found = open_stored(tenant, list(ids), hidden_too=False), dict(base)
    for path, file_id in files.items():
        path = check_relative_path(path)
        if file_id is None:
            found.pop(path, None)
        elif pieces := having(Upload, opened[file_id]):
            found[path] = pieces[0].body.blob
        else:
            raise NotFound("One of `files` names no file.", param="files")
    check_count(len(found))
    return Manifest(files=found)


def _assembled(
    nodes: Sequence[Node], pieces: Mapping[UUID, list[Opened[Body]]]
) -> list[Checkpoint]:
    captures = {one.key_id: one for one in Capture.objects.filter(node_id__among=pieces)}
    found = []
    for node in nodes:
        link = next(iter(having(TurnLink, pieces[node.id])), None)
        found += [
            Checkpoint(node, manifest, link, captures.get(link.key.id) if link else None)
            for manifest in having(Manifest, pieces[node.id])
            if manifest.is_showing
        ]
    return found
