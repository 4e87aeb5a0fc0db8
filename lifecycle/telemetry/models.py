from django.db import models
from django.db.models import Q

from lifecycle.fates import DataClass, Ends, Fate
from lifecycle.tenants.models import Agent, Space, TenantOwned

# A tenant keeps its newest so many.
MOST_RECORDS = 400_000


class Signal(models.TextChoices):
    SPAN = "span"
    LOG = "log"


class TraceRecord(TenantOwned):
    fate = Fate(DataClass.TELEMETRY, Ends.BY_AGE_OR_SIZE)

    space = models.ForeignKey(Space, models.DO_NOTHING, related_name="+", db_constraint=False)
    agent = models.ForeignKey(
        Agent, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False
    )
    signal = models.CharField(max_length=4, choices=Signal)
    # A log may have neither.
    trace_id = models.UUIDField(null=True)
    span_id = models.CharField(max_length=16)
    parent_id = models.CharField(max_length=16)
    run_id = models.UUIDField(null=True)
    name = models.TextField()
    failed = models.BooleanField()
    started_at = models.DateTimeField()
    microseconds = models.BigIntegerField()
    attributes = models.JSONField()
    # When it arrived. Its age counts from here, whatever the sender's clock said.
    created_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["agent", "trace_id", "span_id"],
                name="span_once",
                condition=Q(signal="span"),
            )
        ]
        indexes = [
            models.Index(fields=["tenant", "created_at", "id"], name="trace_recent"),
            models.Index(fields=["trace_id"], name="trace_whole"),
            models.Index(fields=["run_id"], name="trace_of_run", condition=Q(run_id__isnull=False)),
        ]

    @property
    def milliseconds(self) -> float:
        return self.microseconds / 1000
