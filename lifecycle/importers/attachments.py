"""Storing an export's attachment as a file that follows its author's turns."""

from collections.abc import Iterator
from typing import NamedTuple
from uuid import UUID

from lifecycle import clock, sql
from lifecycle.access.actor import Actor
from lifecycle.audit import log
from lifecycle.catalog import meters
from lifecycle.catalog.hiding import refresh_hiding
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.models import Node, Participant, Place
from lifecycle.catalog.nodes import create_node
from lifecycle.catalog.states import NodeMoved
from lifecycle.errors import InvalidInput
from lifecycle.importers.additions import Attached, moment, own_name
from lifecycle.importers.archives import DAMAGE
from lifecycle.importers.dates import Dates
from lifecycle.importers.shape import File
from lifecycle.journal.decisions import apply_again
from lifecycle.keystore import fingerprints
from lifecycle.keystore.keys import Source, erased_among
from lifecycle.keystore.root import TenantKeys
from lifecycle.objects import blobs
from lifecycle.objects.streams import CHUNK_BYTES
from lifecycle.objects.uploads import add_upload, check_media_type, check_name
from lifecycle.pieces.bodies import Upload
from lifecycle.pieces.sources import Setting
from lifecycle.pieces.writing import adding_pieces
from lifecycle.tenants.admission import lock_ancestors


class Waiting(NamedTuple):
    """An attachment whose message is stored."""

    attached: Attached
    place: Place
    person_id: UUID | None
    source: Source


@sql.retrying_deadlocks
def store_attachment(waiting: Waiting, actor: Actor) -> bool:
    """False if another import has stored it meanwhile, or an erasure has reached it."""
    (print_, turn, file, _), place, person_id, source = waiting
    tenant_id, tenant = place.tenant_id, TenantKeys(place.tenant_id)
    name = check_name(own_name(file))
    if file.size > blobs.MAX_OBJECT_BYTES:
        raise blobs.too_large()
    meters.check_room(place, file.size)
    with blobs.received(tenant_id, chunks_of(file)) as blob, adding_pieces(tenant):
        sql.lock(sql.Lock.IMPORT, tenant_id)
        lock_ancestors(place, [person_id] if person_id else [], growing=True)
        was_known = bool(fingerprints.look_up([print_]))
        node_id = fingerprints.claim(tenant_id, [print_])[print_]
        row = Node.objects.filter(pk=node_id)
        if not _lock_if_open(source) or (was_known and (row.exists() or erased_among([node_id]))):
            return False
        create_node(Kind.FILE, place, person_id=person_id, node_id=node_id)
        body = Upload(name=name, media_type=check_media_type(None, name), blob=blob)
        add_upload(tenant, Kind.FILE, node_id, Setting(place, person_id, [source]), body, actor)
        if turn.millis is None:
            row.update(imported=True)
        else:
            dates = Dates(Kind.FILE, place, clock.now())
            at = moment(turn.millis, dates.now)
            row.update(created_at=at, last_activity=at, **dates.columns(at))
        refresh_hiding([node_id])
        if was_known:
            log.append(tenant_id, apply_again(tenant_id, [NodeMoved], [node_id]))
    return True


def _lock_if_open(source: Source) -> bool:
    node = Node.objects.stored().filter(pk=source.node_id, erasure_id=None)
    part = Participant.objects.filter(node_id=source.node_id, key_id=source.key_id, erasure_id=None)
    return bool(node.select_for_update(no_key=True).values_list("id")) and part.exists()


def chunks_of(file: File) -> Iterator[bytes]:
    try:
        with file.open() as stream:
            while chunk := stream.read(CHUNK_BYTES):
                yield chunk
    except OSError as error:
        raise InvalidInput(f"can't be read: {error.strerror or error}") from None
    except DAMAGE as error:
        raise InvalidInput(f"is damaged: {error}") from None
