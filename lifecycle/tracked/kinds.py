"""The model of each tracked kind."""

from lifecycle.channels.models import Delivery, Sender
from lifecycle.tracked.models import Commitment, Environment, Execution, InboxEntry, Tracked

MODEL_OF: dict[str, type[Tracked]] = {
    one.kind: one for one in (Execution, Environment, Delivery, InboxEntry, Commitment, Sender)
}
