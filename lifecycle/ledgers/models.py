from django.db import models
from django.db.models import Q

from lifecycle.catalog.models import NodeOwned
from lifecycle.fates import DataClass, Ends, Fate
from lifecycle.tenants.models import Agent, TenantOwned


class Ledger(models.TextChoices):
    COST = "cost"
    ROUTING = "routing"
    ACTIVITY = "activity"
    DELIVERY = "delivery", "Deliveries"


class LedgerSegment(TenantOwned):
    """Entries of one ledger and one day that are closed, and expire together."""

    fate = Fate(DataClass.RECORD, Ends.BY_LABEL, "ledger", since="last_at")

    id = models.UUIDField(primary_key=True)
    ledger = models.CharField(max_length=16, choices=Ledger)
    # The time of its newest entry.
    last_at = models.DateTimeField()
    length = models.IntegerField()
    digest = models.CharField(max_length=64)
    created_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["tenant", "last_at"], name="segment_age")]


class LedgerEntry(TenantOwned):
    """It names no conversation and no person, so an erasure leaves it, and the totals, alone."""

    fate = Fate(DataClass.RECORD, Ends.WITH_SEGMENT)

    id = models.UUIDField(primary_key=True)
    ledger = models.CharField(max_length=16, choices=Ledger)
    event = models.TextField()
    at = models.DateTimeField()
    segment = models.ForeignKey(
        LedgerSegment, models.DO_NOTHING, related_name="entries", null=True, db_constraint=False
    )
    space_id = models.UUIDField(null=True)
    agent = models.ForeignKey(
        Agent, models.DO_NOTHING, related_name="+", null=True, db_constraint=False, db_index=False
    )
    run_id = models.UUIDField(null=True)
    trace_id = models.UUIDField(null=True)
    # The run, execution, environment or delivery that it tells of.
    subject_id = models.UUIDField(null=True)
    # A model's provider, or a delivery's channel.
    provider = models.TextField()
    model = models.TextField()
    input_tokens = models.BigIntegerField()
    output_tokens = models.BigIntegerField()
    cost_micros = models.BigIntegerField()
    currency = models.CharField(max_length=3)
    duration_ms = models.BigIntegerField()

    class Meta:
        indexes = [
            models.Index(fields=["tenant", "ledger", "at"], name="ledger_recent"),
            models.Index(
                fields=["tenant", "at"], name="ledger_unsealed", condition=Q(segment=None)
            ),
            *(
                models.Index(
                    fields=[f"{one}_id"],
                    name=f"ledger_of_{one}",
                    condition=Q(**{f"{one}_id__isnull": False}),
                )
                for one in ("run", "trace", "subject")
            ),
        ]


class Way(models.TextChoices):
    """How content left."""

    DELIVERY = "channel_delivery"
    DISPATCH = "provider_dispatch"
    # It never left: the service that it was exported from has the original.
    SOURCE = "import_source"


class Handover(NodeOwned):
    """A time that a conversation's content went where no erasure reaches.

    It stays as long as the conversation, however soon the ledgers expire, for the receipt.
    """

    fate = Fate(DataClass.RECORD, Ends.WITH_NODE)

    # A delivery's has that delivery's id, and an import's its conversation's.
    id = models.UUIDField(primary_key=True)
    # The key of the turns that a delivery was part of. A prompt may have anyone's.
    turn_key_id = models.UUIDField(null=True)
    way = models.CharField(max_length=24, choices=Way)
    processor = models.TextField()
    at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["node"], name="handover_node")]
