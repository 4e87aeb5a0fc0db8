from django.db import models

from lifecycle.catalog.models import NodeOwned
from lifecycle.fates import DataClass, Ends, Fate


class Thread(NodeOwned):
    """The head of a conversation's log of checkpoints. Its node's lock guards it."""

    fate = Fate(DataClass.RECORD, Ends.WITH_ANY_PART)

    # Tells apart the log as it is between prunings. A writer's value numbers count only for one.
    generation = models.UUIDField(primary_key=True)
    # Its name and its secrets, sealed under each of these keys in turn.
    key_ids = models.BinaryField()
    wrapped = models.BinaryField()
    # How many writes it has had, and how many of those are in merged blocks.
    length = models.BigIntegerField()
    merged = models.BigIntegerField()
    # How many numbers have been given to values, and to lists.
    value_count = models.BigIntegerField()
    list_count = models.BigIntegerField()
    # New with each write, so it tells whether a reader's copy is current, even after a restore.
    version = models.UUIDField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["node"], name="thread_node")]


class ThreadBlock(NodeOwned):
    """Writes `start` to `stop` (exclusive) of a thread's log."""

    fate = Fate(DataClass.RECORD, Ends.WITH_ANY_PART)

    pk = models.CompositePrimaryKey("node_id", "start")
    start = models.BigIntegerField()
    stop = models.BigIntegerField()
    # Its values have numbers from `low` up to `high`.
    low = models.BigIntegerField()
    high = models.BigIntegerField()
    # The positions of the conversation's entries that came with it.
    said_from = models.BigIntegerField()
    said_to = models.BigIntegerField()
    # A sealed one's values are compressed against those entries, so their text is stored once.
    is_sealed = models.BooleanField()
    # Which of the thread's secrets it is under.
    epoch = models.IntegerField()
    # Keyed bytes for each checkpoint in it, to find one without decrypting.
    tags = models.BinaryField()
    outline = models.BinaryField()
    body = models.BinaryField()


class ThreadRun(NodeOwned):
    """Says that a thread has had a checkpoint of the LangGraph run with this fingerprint."""

    fate = Fate(DataClass.RECORD, Ends.WITH_ANY_PART)

    pk = models.CompositePrimaryKey("node_id", "run")
    run = models.UUIDField(db_index=True)
