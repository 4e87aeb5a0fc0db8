from django.db import models

from lifecycle import clock
from lifecycle.fates import DataClass, Ends, Fate
from lifecycle.ids import new_id

DEFAULT_SPACE = "default"
LONGEST_NAME = 100


class TenantState(models.TextChoices):
    ACTIVE = "active"
    SUSPENDED = "suspended"


class AgentState(models.TextChoices):
    ACTIVE = "active"
    PAUSED = "paused"


class Tenant(models.Model):
    fate = Fate(DataClass.DESIRED_STATE, Ends.AS_TOMBSTONE)

    id = models.UUIDField(primary_key=True, default=new_id)
    name = models.CharField(max_length=LONGEST_NAME, unique=True)
    state = models.CharField(max_length=16, choices=TenantState, default=TenantState.ACTIVE)
    is_demo = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=clock.now)
    trash_days = models.PositiveIntegerField(default=30)
    # How long policy waits before erasing what fell due through a change, not through age.
    cooling_days = models.PositiveIntegerField(default=7)
    # A shorter cooling period takes over only once the one before it has run out.
    cooling_until = models.DateTimeField(null=True)
    reconciler_paused = models.BooleanField(default=False)
    # Set when the database is found to have been restored, until a steward resumes expiry.
    expiry_paused_at = models.DateTimeField(null=True)


class TenantOwned(models.Model):
    """A row that carries its tenant's id.

    There is no database constraint: checking one would lock the tenant's row on every append.
    """

    tenant = models.ForeignKey(
        Tenant, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False
    )

    class Meta:
        abstract = True


class Space(TenantOwned):
    fate = Fate(DataClass.DESIRED_STATE, Ends.WITH_TENANT)

    id = models.UUIDField(primary_key=True, default=new_id)
    name = models.CharField(max_length=LONGEST_NAME)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="space_name")]


class Agent(TenantOwned):
    fate = Fate(DataClass.DESIRED_STATE, Ends.WITH_TENANT)

    id = models.UUIDField(primary_key=True, default=new_id)
    space = models.ForeignKey(Space, models.PROTECT, related_name="agents")
    name = models.CharField(max_length=LONGEST_NAME)
    state = models.CharField(max_length=16, choices=AgentState, default=AgentState.ACTIVE)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="agent_name")]
