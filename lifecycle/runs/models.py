from django.db import models

from lifecycle.fates import DataClass, Ends, Fate
from lifecycle.tenants.models import TenantOwned


class RunKind(models.TextChoices):
    EXPORT = "export"


class RunStatus(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"


UNSETTLED = (RunStatus.QUEUED, RunStatus.RUNNING)


class Run(TenantOwned):
    fate = Fate(DataClass.RECORD, Ends.BY_LABEL, "run")

    id = models.UUIDField(primary_key=True)
    kind = models.CharField(max_length=16, choices=RunKind)
    status = models.CharField(max_length=16, choices=RunStatus, default=RunStatus.QUEUED)
    # Why it failed, in Vak's own words, which name no content.
    error = models.TextField(default="")
    attempts = models.IntegerField(default=0)
    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)
    created_at = models.DateTimeField()
    requested_by = models.UUIDField(null=True)
    requested_role = models.CharField(max_length=16)
    requested_via = models.CharField(max_length=16)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["tenant", "created_at"], name="run_recent"),
            models.Index(
                fields=["status"], name="run_unsettled", condition=models.Q(finished_at=None)
            ),
        ]
