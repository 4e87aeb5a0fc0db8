from django.db import models

from lifecycle.catalog.models import NodeOwned
from lifecycle.fates import DataClass, Ends, Fate


class ImportedTurns(NodeOwned):
    """Which of its source's messages one write gave a conversation, so that none is stored twice.

    It outlasts an author's erasure, which is what keeps their messages out.
    """

    fate = Fate(DataClass.RECORD, Ends.WITH_NODE)

    pk = models.CompositePrimaryKey("node_id", "stop")
    # The conversation's length after that write.
    stop = models.BigIntegerField()
    # Eight keyed bytes of each message's id.
    prints = models.BinaryField()
