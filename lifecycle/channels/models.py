from django.db import models
from django.db.models import Q

from lifecycle.catalog.kinds import Kind
from lifecycle.fates import DataClass, Ends, Fate
from lifecycle.tenants.models import LONGEST_NAME, Agent, AgentState, Space, SpaceState, TenantOwned
from lifecycle.tracked.models import Tracked

# The reason of a delivery that a restored database had as unsent. It may have gone since.
RESTORED = "restored"


class EndpointState(models.TextChoices):
    LIVE = "live"
    PAUSED = "paused"
    DETACHED = "detached"
    REVOKED = "revoked"


class Endpoint(TenantOwned):
    """An agent's account on a channel, such as a Telegram bot."""

    fate = Fate(DataClass.DESIRED_STATE, Ends.AS_NODE)

    id = models.UUIDField(primary_key=True)
    space = models.ForeignKey(Space, models.DO_NOTHING, related_name="+", db_constraint=False)
    agent = models.ForeignKey(Agent, models.DO_NOTHING, related_name="+", db_constraint=False)
    name = models.CharField(max_length=LONGEST_NAME)
    channel = models.CharField(max_length=LONGEST_NAME)
    # Whether it takes every sender who wasn't denied.
    is_open = models.BooleanField()
    # Under a key of its own, which revoking destroys.
    credential = models.BinaryField(null=True)
    created_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)

    @property
    def state(self) -> EndpointState:
        if self.revoked_at:
            return EndpointState.REVOKED
        if self.agent.state == AgentState.ARCHIVED or self.space.state == SpaceState.ARCHIVED:
            return EndpointState.DETACHED
        return EndpointState.PAUSED if self.agent.state == AgentState.PAUSED else EndpointState.LIVE


class SenderState(models.TextChoices):
    PENDING = "pending"
    ALLOWED = "allowed"
    DENIED = "denied"
    REVOKED = "revoked"


class Sender(Tracked):
    """An entry of an endpoint's allowlist. Only an allowed one stays without end."""

    fate = Fate(DataClass.RECORD, Ends.WITH_NODE)
    kind = Kind.SENDER
    settled = (SenderState.PENDING, SenderState.DENIED, SenderState.REVOKED)
    moves = {
        SenderState.PENDING: (),
        SenderState.ALLOWED: settled,
        SenderState.DENIED: (SenderState.PENDING,),
        SenderState.REVOKED: (SenderState.ALLOWED,),
    }
    shown_with = ("endpoint",)

    endpoint = models.ForeignKey(
        Endpoint, models.DO_NOTHING, related_name="senders", db_constraint=False
    )
    # Keyed, and of the endpoint and the identity together.
    fingerprint = models.UUIDField(unique=True)


class Denial(TenantOwned):
    """Outlasts a denied or revoked sender's entry, so that they are never asked about again."""

    fate = Fate(DataClass.DESIRED_STATE, Ends.WITH_AGENT)

    fingerprint = models.UUIDField(primary_key=True)
    space_id = models.UUIDField()
    agent_id = models.UUIDField()
    endpoint_id = models.UUIDField(db_index=True)


class DeliveryState(models.TextChoices):
    QUEUED = "queued"
    ATTEMPTING = "attempting"
    DELIVERED = "delivered"
    DEAD_LETTERED = "dead_lettered", "Dead-lettered"


UNSENT = (DeliveryState.QUEUED, DeliveryState.ATTEMPTING)


class Delivery(Tracked):
    fate = Fate(DataClass.RECORD, Ends.WITH_NODE)
    kind = Kind.DELIVERY
    moves = {
        DeliveryState.QUEUED: (DeliveryState.ATTEMPTING, DeliveryState.DEAD_LETTERED),
        DeliveryState.ATTEMPTING: (DeliveryState.QUEUED,),
        # A connector's word that it went stands, however late it comes.
        DeliveryState.DELIVERED: (*UNSENT, DeliveryState.DEAD_LETTERED),
        DeliveryState.DEAD_LETTERED: UNSENT,
    }
    settled = (DeliveryState.DELIVERED, DeliveryState.DEAD_LETTERED)
    shown_with = ("endpoint",)

    endpoint = models.ForeignKey(
        Endpoint, models.DO_NOTHING, related_name="deliveries", db_constraint=False
    )
    attempts = models.IntegerField(default=0)
    # It is dead-lettered if this attempt fails.
    last_attempt = models.IntegerField()
    # When it may next be claimed: after a pause, or when a lease ends. Null once it has settled.
    due_at = models.DateTimeField(null=True)

    class Meta(Tracked.Meta):
        indexes = [
            *Tracked.Meta.indexes,
            models.Index(
                fields=["endpoint", "due_at"],
                name="delivery_unsent",
                condition=Q(due_at__isnull=False),
            ),
            models.Index(
                fields=["tenant", "changed_at"],
                name="delivery_dead",
                condition=Q(state="dead_lettered"),
            ),
        ]
