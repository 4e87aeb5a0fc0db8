from django.db import models

from lifecycle.catalog.models import NodeOwned
from lifecycle.fates import DataClass, Ends, Fate


class Capture(NodeOwned):
    """Puts a checkpoint in its conversation's series. It goes with the link that it is under."""

    fate = Fate(DataClass.RECORD, Ends.WITH_KEY)

    key_id = models.UUIDField(primary_key=True)
    conversation_id = models.UUIDField()
    # The baseline is 1.
    number = models.IntegerField()
    pruned = models.BooleanField(default=False)
    # It is neither the baseline nor the latest, so it is pruned once the conversation is idle.
    spare = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["node"], name="capture_node"),
            models.Index(fields=["conversation_id", "number"], name="capture_series"),
            models.Index(fields=["tenant"], name="capture_spare", condition=models.Q(spare=True)),
        ]
