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


class Verification(models.Model):
    """What a check of a tenant's chains, keys and objects found."""

    tenant = models.OneToOneField(Tenant, models.PROTECT, primary_key=True, related_name="+")
    at = models.DateTimeField()
    nodes = models.BigIntegerField()
    audit_records = models.BigIntegerField()
    findings = models.JSONField()
    # Counts of objects, keys and search entries, by name.
    figures = models.JSONField(default=dict)

    sampled = False

    class Meta:
        abstract = True


class LastVerification(Verification):
    fate = Fate(DataClass.TELEMETRY, Ends.WITH_TENANT)


class LastSample(Verification):
    fate = Fate(DataClass.TELEMETRY, Ends.WITH_TENANT)

    sampled = True


class Incident(TenantOwned):
    """A path in the data folder that Vak didn't put there."""

    fate = Fate(DataClass.RECORD, Ends.WITH_TENANT)

    id = models.UUIDField(primary_key=True)
    # Relative to the data folder. A file's name may be content.
    sealed_path = models.BinaryField()
    # Whether it was moved to the quarantine folder, under this id.
    quarantined = models.BooleanField()
    created_at = models.DateTimeField()
    resolved_at = models.DateTimeField(null=True)


class LastLook(TenantOwned):
    """When an action that is done once a day was last done."""

    fate = Fate(DataClass.TELEMETRY, Ends.WITH_TENANT)

    pk = models.CompositePrimaryKey("tenant_id", "kind")
    kind = models.CharField(max_length=24)
    at = models.DateTimeField()
