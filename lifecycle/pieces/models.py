from django.db import models

from lifecycle.catalog.models import NodeOwned
from lifecycle.fates import DataClass, Ends, Fate


class Happened(models.TextChoices):
    OBSERVED = "observed"
    AMENDED = "amended"
    REAFFIRMED = "reaffirmed"
    REPEATED = "repeated"
    QUARANTINED = "quarantined"
    RELEASED = "released"
    REJECTED = "rejected"
    NEAR_DUPLICATE = "near_duplicate"
    POSSIBLE_CONFLICT = "possible_conflict"
    CONFLICT = "conflict"
    SUPERSEDES = "supersedes"
    SUPERSEDED = "superseded"
    FEEDBACK = "feedback"
    KEPT = "kept"
    FORGOTTEN = "forgotten"
    REVIEWED = "reviewed"
    PROMOTED = "promoted"
    # Rejected, because its environment expired before anyone had reviewed it.
    EXPIRED = "expired"


class Provenance(NodeOwned):
    """One step in a piece's history. Rows are only added, and only erasure takes from them."""

    fate = Fate(DataClass.RECORD, Ends.WITH_KEY)

    key_id = models.UUIDField()
    at = models.DateTimeField()
    event = models.CharField(max_length=24, choices=Happened)
    # The piece's status after it.
    status = models.CharField(max_length=16)
    role = models.CharField(max_length=16)
    actor_id = models.UUIDField(null=True)
    # The node that it repeats, conflicts with or is superseded by.
    other_id = models.UUIDField(null=True)
    # Anything more, sealed under the piece's key.
    detail = models.BinaryField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["node"], name="provenance_node"),
            models.Index(
                fields=["other_id"],
                name="provenance_other",
                condition=models.Q(other_id__isnull=False),
            ),
        ]
