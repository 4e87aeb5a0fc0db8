from django.db import models

from lifecycle.fates import DataClass, Ends, Fate
from lifecycle.runs.models import RunStatus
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


class ChoreKind(models.TextChoices):
    TICK = "tick", "Tick"
    VERIFY = "verify", "Full check"
    SAMPLE = "sample", "Sampled check"
    REBUILD = "rebuild", "Rebuild of the catalog"


class Chore(TenantOwned):
    """The latest tick, check or rebuild that a tenant asked the worker for."""

    fate = Fate(DataClass.TELEMETRY, Ends.WITH_TENANT)

    id = models.UUIDField(primary_key=True)
    kind = models.CharField(max_length=16, choices=ChoreKind)
    # Who asked, as JSON.
    actor = models.TextField()
    status = models.CharField(max_length=16, choices=RunStatus)
    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)
    outcome = models.TextField(default="")
    created_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "kind"], name="one_chore")]


class IncidentKind(models.TextChoices):
    PATH = "undeclared_path", "The data folder has a path that Vak didn't put there"
    INTEGRITY = "integrity", "An integrity check found faults"
    FAILING = "failing_action", "An action of the reconciler keeps failing"
    DEAD_LETTERS = "dead_letters", "An endpoint has dead letters"
    ABANDONED = "abandoned_runs", "A schedule's runs were abandoned"
    NOT_REMOVED = "not_removed", "A runtime hasn't removed what it was told to"
    REPORTED = "reported", "An agent or an operator reported a problem"


class IncidentState(models.TextChoices):
    OPEN = "open"
    RESOLVED = "resolved"
    REOPENED = "reopened"


class Incident(TenantOwned):
    """There is one for each kind, subject and code. If that happens again, it is reopened."""

    fate = Fate(DataClass.RECORD, Ends.BY_LABEL, "incident", since="resolved_at")

    id = models.UUIDField(primary_key=True)
    kind = models.CharField(max_length=24, choices=IncidentKind, db_default=IncidentKind.PATH.value)
    subject_kind = models.CharField(max_length=16, db_default="")
    subject_id = models.UUIDField(null=True)
    code = models.CharField(max_length=100, db_default="")
    # For a path: where it is in the data folder, since a file's name may be content, and whether
    # it was moved to the quarantine folder, under this id.
    sealed_path = models.BinaryField(null=True)
    quarantined = models.BooleanField(default=False)
    created_at = models.DateTimeField()
    # When it last happened.
    seen_at = models.DateTimeField(null=True)
    reopenings = models.IntegerField(db_default=0)
    resolved_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["tenant", "created_at"], name="incident_recent")]
        constraints = [
            models.UniqueConstraint(fields=["subject_id", "kind", "code"], name="one_incident")
        ]

    @property
    def state(self) -> IncidentState:
        if self.resolved_at:
            return IncidentState.RESOLVED
        return IncidentState.REOPENED if self.reopenings else IncidentState.OPEN


class LastLook(TenantOwned):
    """When an action that is done once a day was last done."""

    fate = Fate(DataClass.TELEMETRY, Ends.WITH_TENANT)

    pk = models.CompositePrimaryKey("tenant_id", "kind")
    kind = models.CharField(max_length=24)
    at = models.DateTimeField()
