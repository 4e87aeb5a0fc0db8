from django.db import models
from django.db.models.functions import Coalesce, Length

from lifecycle.catalog.models import NodeOwned
from lifecycle.fates import DataClass, Ends, Fate

SEGMENT_SIZE = Coalesce(Length("body"), "pack_size")


class Segment(NodeOwned):
    """One key's entries among positions `start` to `stop` (exclusive) of a node.

    An append writes one. Sealing rewrites a run of them as a block: one segment for each key,
    all with the same range. Chain order is (stop, key_id).
    """

    fate = Fate(DataClass.RECORD, Ends.WITH_NODE)

    pk = models.CompositePrimaryKey("node_id", "stop", "key_id")
    start = models.BigIntegerField()
    stop = models.BigIntegerField()
    key_id = models.UUIDField()
    id = models.UUIDField()
    # One byte for each entry, counted from `start`. Empty when it has the whole range.
    offsets = models.BinaryField()
    # Four keyed bytes for each item id in it, to find an item without decrypting everything.
    tags = models.BinaryField()
    digest = models.BinaryField()
    link = models.BinaryField()
    # Null once it is tiered, or its key is destroyed while the node lives on. The digest keeps the
    # chain whole.
    body = models.BinaryField(null=True)
    # Once it is tiered: the object that has its body, and where in that.
    pack_id = models.UUIDField(null=True)
    pack_at = models.BigIntegerField(null=True)
    pack_size = models.IntegerField(null=True)


class Details(NodeOwned):
    """One version of a conversation's metadata. Earlier versions stay until it is erased."""

    fate = Fate(DataClass.RECORD, Ends.WITH_NODE)

    pk = models.CompositePrimaryKey("node_id", "revision")
    revision = models.BigIntegerField()
    key_id = models.UUIDField()
    id = models.UUIDField()
    body = models.BinaryField()


class Retraction(NodeOwned):
    """Hides one item. Its bytes end with the conversation."""

    fate = Fate(DataClass.RECORD, Ends.WITH_NODE)

    pk = models.CompositePrimaryKey("node_id", "item_ref")
    item_ref = models.CharField(max_length=40)
    at = models.DateTimeField()
