from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.hashers import check_password
from django.db import models

from lifecycle import clock
from lifecycle.access.actor import USER_ROLES, Actor, Role, Via
from lifecycle.fates import DataClass, Ends, Fate
from lifecycle.ids import new_id
from lifecycle.people.models import Person
from lifecycle.tenants.models import Agent, TenantOwned


class Login(AbstractBaseUser):
    """An install-wide account. All of its rights come from memberships: there is no superuser."""

    fate = Fate(DataClass.DESIRED_STATE, Ends.WITH_LOGIN)

    id = models.UUIDField(primary_key=True, default=new_id)
    email = models.EmailField(unique=True)
    created_at = models.DateTimeField(default=clock.now)
    # The tenant whose owner's word is all that ties it to its address. It works in no other.
    vouched_by = models.UUIDField(null=True)
    wants_mail = models.BooleanField(default=True, db_default=True)

    objects = BaseUserManager()

    USERNAME_FIELD = "email"
    EMAIL_FIELD = "email"

    def check_password(self, raw_password: str | None) -> bool:
        """Django's may store a new hash, and the journal knows an ended password by its hash."""
        return check_password(raw_password, self.password)

    def open_memberships(self) -> "models.QuerySet[Membership]":
        """Those that its sessions may use, the oldest outside the demo first."""
        own = self.memberships.select_related("tenant").order_by("tenant__is_demo", "created_at")
        return own.filter(tenant_id=self.vouched_by) if self.vouched_by else own


class Membership(TenantOwned):
    fate = Fate(DataClass.DESIRED_STATE, Ends.WITH_TENANT)

    id = models.UUIDField(primary_key=True, default=new_id)
    login = models.ForeignKey(Login, models.PROTECT, related_name="memberships")
    role = models.CharField(max_length=16, choices=[(r.value, r.title()) for r in USER_ROLES])
    # The data subject whose conversations are this member's own.
    person = models.ForeignKey(Person, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "login"], name="one_membership")]

    def actor(self, via: Via) -> Actor:
        return Actor(self.tenant_id, Role(self.role), via, self.login_id, person_id=self.person_id)


class Token(TenantOwned):
    """An API token, kept only as its hash. It acts as one agent or as one user."""

    fate = Fate(DataClass.SECRET, Ends.WITH_TENANT)

    id = models.UUIDField(primary_key=True, default=new_id)
    digest = models.BinaryField(unique=True)
    agent = models.ForeignKey(Agent, models.CASCADE, null=True, related_name="tokens")
    membership = models.ForeignKey(Membership, models.CASCADE, null=True, related_name="tokens")
    created_at = models.DateTimeField(default=clock.now)
    issued_by = models.UUIDField(null=True)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(agent=None) ^ models.Q(membership=None), name="one_holder"
            )
        ]


class RateLimit(TenantOwned):
    """Overrides the install's limit for one agent, or for each of a tenant's agents and users."""

    fate = Fate(DataClass.DESIRED_STATE, Ends.WITH_TENANT)

    scope_id = models.UUIDField(primary_key=True)
    scope_kind = models.CharField(max_length=16)
    # Zero is no limit.
    per_minute = models.PositiveIntegerField()


class SignInLink(models.Model):
    """A one-time link, kept only as its hash. Without a membership it sets up the first owner."""

    fate = Fate(DataClass.SECRET, Ends.BY_AGE)

    digest = models.BinaryField(primary_key=True)
    membership = models.ForeignKey(Membership, models.CASCADE, null=True, related_name="+")
    expire_date = models.DateTimeField(db_index=True)


class ResetLink(models.Model):
    """A one-time link that replaces a password, kept only as its hash."""

    fate = Fate(DataClass.SECRET, Ends.BY_AGE)

    digest = models.BinaryField(primary_key=True)
    login = models.ForeignKey(Login, models.CASCADE, related_name="+")
    expire_date = models.DateTimeField(db_index=True)


class ResetMail(models.Model):
    """A reset whose mail couldn't be sent, and when to try again."""

    fate = Fate(DataClass.EPHEMERAL, Ends.BY_AGE)

    login = models.OneToOneField(Login, models.CASCADE, primary_key=True, related_name="+")
    failures = models.PositiveIntegerField(default=0)
    retry_at = models.DateTimeField()
    expire_date = models.DateTimeField(db_index=True)


class Invitation(TenantOwned):
    """An offer of a role. Its link is kept only as a hash, and its address encrypted."""

    fate = Fate(DataClass.SECRET, Ends.BY_AGE)

    id = models.UUIDField(primary_key=True)
    digest = models.BinaryField(unique=True)
    address = models.BinaryField()
    lookup = models.BinaryField(db_index=True)
    role = models.CharField(max_length=16)
    # Null when it came from the shell.
    sender = models.ForeignKey(Membership, models.CASCADE, null=True, related_name="+")
    mailed = models.BooleanField()
    created_at = models.DateTimeField(default=clock.now)
    expire_date = models.DateTimeField(db_index=True)

    @property
    def proves_address(self) -> bool:
        """Whether no tenant's owner was shown its link."""
        return self.mailed or self.sender_id is None


class NoticeMail(TenantOwned):
    """Says that a notice was mailed to a user, or when to try again."""

    fate = Fate(DataClass.EPHEMERAL, Ends.BY_AGE)

    notice_id = models.UUIDField()
    membership = models.ForeignKey(Membership, models.CASCADE, related_name="+")
    failures = models.PositiveIntegerField(default=0)
    # Null once it is sent.
    retry_at = models.DateTimeField(null=True)
    expire_date = models.DateTimeField(db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["notice_id", "membership"], name="one_mail")]


class Throttle(models.Model):
    """The times of recent attempts, or the mark of a used code, under a keyed hash."""

    fate = Fate(DataClass.EPHEMERAL, Ends.BY_AGE)

    digest = models.BinaryField(primary_key=True)
    value = models.JSONField()
    expire_date = models.DateTimeField(db_index=True)
