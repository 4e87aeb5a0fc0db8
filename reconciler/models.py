from django.db import models

from lifecycle.fates import DataClass, Ends, Fate
from lifecycle.tenants.models import Tenant, TenantOwned


class LastTick(models.Model):
    """What a tenant's latest tick measured."""

    fate = Fate(DataClass.TELEMETRY, Ends.WITH_TENANT)

    tenant = models.OneToOneField(Tenant, models.PROTECT, primary_key=True, related_name="+")
    at = models.DateTimeField()
    seconds = models.FloatField()
    # How many actions of each kind were done.
    actions = models.JSONField()
    bytes_reclaimed = models.BigIntegerField()
    held = models.IntegerField()
    errors = models.IntegerField()


class Setback(TenantOwned):
    """An action that failed, and when to try it again. It doesn't hold up any other."""

    fate = Fate(DataClass.TELEMETRY, Ends.WHEN_DONE)

    kind = models.CharField(max_length=24)
    subject_id = models.UUIDField()
    attempts = models.IntegerField()
    error = models.TextField()
    failed_at = models.DateTimeField()
    retry_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["tenant", "kind", "subject_id"], name="one_setback")
        ]


class LastVerification(models.Model):
    """What the latest check of a tenant's chains and keys found."""

    fate = Fate(DataClass.TELEMETRY, Ends.WITH_TENANT)

    tenant = models.OneToOneField(Tenant, models.PROTECT, primary_key=True, related_name="+")
    at = models.DateTimeField()
    nodes = models.BigIntegerField()
    audit_records = models.BigIntegerField()
    findings = models.JSONField()


class LastLook(TenantOwned):
    """When an action that is done once a day was last done."""

    fate = Fate(DataClass.TELEMETRY, Ends.WITH_TENANT)

    pk = models.CompositePrimaryKey("tenant_id", "kind")
    kind = models.CharField(max_length=24)
    at = models.DateTimeField()
