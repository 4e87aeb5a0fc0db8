from django.db import models
from django.db.models import F, Q

from lifecycle import clock
from lifecycle.fates import DataClass, Ends, Fate
from lifecycle.ids import new_id

DEFAULT_SPACE = "default"
LONGEST_NAME = 100
WITHIN_QUOTA = "within_quota"
NEARLY_FULL = 0.95
# What a share lets a user do with an artifact. Each includes those before it.
SHARE_ROLES = ("viewer", "commenter", "editor")


class TenantState(models.TextChoices):
    ACTIVE = "active"
    SUSPENDED = "suspended"
    OFFBOARDING = "offboarding"
    SHREDDED = "shredded"


class SpaceState(models.TextChoices):
    BOUND = "bound", "Bound, not yet trusted"
    ACTIVE = "active"
    DETACHED = "detached"
    ARCHIVED = "archived"
    ERASED = "erased"


class AgentState(models.TextChoices):
    ACTIVE = "active"
    PAUSED = "paused"
    ARCHIVED = "archived"
    REVOKED = "revoked"
    ERASED = "erased"


class Fenceable(models.Model):
    """Something that an erasure can name."""

    # The request that bars new nodes under it, or that erased it.
    erasure_id = models.UUIDField(null=True)

    class Meta:
        abstract = True


class Tenant(Fenceable):
    fate = Fate(DataClass.DESIRED_STATE, Ends.AS_TOMBSTONE)

    id = models.UUIDField(primary_key=True, default=new_id)
    name = models.CharField(max_length=LONGEST_NAME)
    state = models.CharField(max_length=16, choices=TenantState, default=TenantState.ACTIVE)
    is_demo = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=clock.now)
    # The state that it returns to if its offboarding is stopped.
    resumes_to = models.CharField(max_length=16, choices=TenantState, default=TenantState.ACTIVE)
    # How long it can still export, between the approval of its offboarding and the end.
    offboarding_days = models.PositiveIntegerField(default=30)
    # Whether a member is told when a hold keeps their data.
    disclose_holds = models.BooleanField(default=False)
    # Whether a member may erase what is theirs alone without a steward.
    members_erase = models.BooleanField(default=False, db_default=False)
    two_factor_required = models.BooleanField(default=False, db_default=False)
    # How long policy waits before erasing what fell due through a change, not through age.
    cooling_days = models.PositiveIntegerField(default=7)
    # A shorter cooling period takes over only once the one before it has run out.
    cooling_until = models.DateTimeField(null=True)
    # The end of cooling after the latest change that shortened a label.
    shortened_until = models.DateTimeField(null=True)
    # What it has chosen to do about each finding in a memory, where that isn't the default.
    screening = models.JSONField(default=dict)
    reconciler_paused = models.BooleanField(default=False)
    # Set when the database is found to have been restored, until a steward resumes expiry.
    expiry_paused_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["name"], name="tenant_name", condition=~Q(state=TenantState.SHREDDED)
            )
        ]


class TenantOwned(models.Model):
    """A row that carries its tenant's id.

    There is no database constraint: checking one would lock the tenant's row on every append.
    """

    tenant = models.ForeignKey(
        Tenant, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False
    )

    class Meta:
        abstract = True


class Space(TenantOwned, Fenceable):
    fate = Fate(DataClass.DESIRED_STATE, Ends.WITH_TENANT)

    id = models.UUIDField(primary_key=True, default=new_id)
    name = models.CharField(max_length=LONGEST_NAME)
    state = models.CharField(max_length=16, choices=SpaceState, default=SpaceState.ACTIVE)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        permissions = [(f"as_{role}", f"Is {role} of its artifacts") for role in SHARE_ROLES]
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="space_name")]


class Agent(TenantOwned, Fenceable):
    fate = Fate(DataClass.DESIRED_STATE, Ends.WITH_TENANT)

    id = models.UUIDField(primary_key=True, default=new_id)
    space = models.ForeignKey(Space, models.PROTECT, related_name="agents")
    name = models.CharField(max_length=LONGEST_NAME)
    state = models.CharField(max_length=16, choices=AgentState, default=AgentState.ACTIVE)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="agent_name")]


class Binding(TenantOwned):
    """A space's folder on one machine. The machine and the path are sealed."""

    fate = Fate(DataClass.DESIRED_STATE, Ends.WITH_TENANT)

    id = models.UUIDField(primary_key=True)
    space = models.ForeignKey(Space, models.PROTECT, related_name="bindings")
    sealed = models.BinaryField()
    trusted = models.BooleanField(default=False)
    bound_at = models.DateTimeField()


class QuotaClass(models.TextChoices):
    STORED = "stored", "Stored content"
    DERIVED = "derived", "Search index"


class Pressure(models.TextChoices):
    NONE = "none", "Within its quota"
    SOFT = "soft", "Over its soft quota"
    HARD = "hard", "At or near its hard quota"


class Quota(TenantOwned):
    """Limits in bytes on a tenant, space or agent."""

    fate = Fate(DataClass.DESIRED_STATE, Ends.WITH_TENANT)

    scope_kind = models.CharField(max_length=16)
    scope_id = models.UUIDField()
    data_class = models.CharField(max_length=16, choices=QuotaClass)
    soft = models.BigIntegerField(null=True)
    hard = models.BigIntegerField(null=True)
    # Stored bytes are counted by each write, and derived ones measured when they are asked for.
    used = models.BigIntegerField(default=0)
    # Whether the last change to the row was for new content. Only such a change can be refused.
    growing = models.BooleanField(default=False)
    set_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["scope_id", "data_class"], name="one_quota"),
            models.CheckConstraint(
                condition=Q(growing=False) | Q(used__lte=F("hard")), name=WITHIN_QUOTA
            ),
        ]

    @property
    def pressure(self) -> Pressure:
        """A write is refused whole, so a hard quota is seldom used to the last byte."""
        if self.hard is not None and self.used >= NEARLY_FULL * self.hard:
            return Pressure.HARD
        return Pressure.SOFT if self.soft is not None and self.used > self.soft else Pressure.NONE
