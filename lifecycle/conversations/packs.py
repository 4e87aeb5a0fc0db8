"""Reading back the bodies of tiered segments. A pack is those of one key, end to end."""

from collections import defaultdict
from collections.abc import Collection
from uuid import UUID

from lifecycle.conversations.models import Segment
from lifecycle.errors import Damaged
from lifecycle.keystore.keys import erased_among, refuse_if_erased
from lifecycle.objects import files


def tiered_bodies(
    node_id: UUID, low: int, high: int, segment_ids: Collection[UUID]
) -> dict[UUID, bytes]:
    """Of those of these segments that are tiered, with one request for each pack.

    They all stop after position `low`, and by `high`.
    """
    rows = Segment.objects.filter(
        node_id=node_id, stop__gt=low, stop__lte=high, id__among=segment_ids, pack_id__isnull=False
    )
    packs = defaultdict(list)
    columns = ("tenant_id", "key_id", "pack_id", "id", "pack_at", "pack_size")
    for *pack, segment_id, at, size in rows.order_by("pack_at").values_list(*columns):
        packs[tuple(pack)].append((segment_id, at or 0, (at or 0) + (size or 0)))
    bodies: dict[UUID, bytes] = {}
    for (tenant_id, key_id, pack_id), spans in packs.items():
        first = spans[0][1]
        try:
            data = files.read_span(tenant_id, pack_id, range(first, spans[-1][2]))
        except Damaged:
            refuse_if_erased([tenant_id, node_id])
            if erased_among([key_id]):
                continue
            raise
        bodies |= {one: data[start - first : stop - first] for one, start, stop in spans}
    return bodies
