from lifecycle.catalog.models import UNSEALED, Node, leased
from reconciler.actions import Action, ActionKind, Guard, Observation


def plan_sealing(seen: Observation) -> list[Action]:
    """Sealing loses nothing, so a hold doesn't stop it."""
    unsealed = Node.objects.filter(UNSEALED, erasure_id=None).order_by("last_activity")
    idle = unsealed.exclude(leased(seen.now))
    live = unsealed.filter(leased(seen.now))
    reason = "It has messages that aren't compressed yet"
    return [
        *seen.for_nodes(ActionKind.SEAL, idle, reason),
        *seen.for_nodes(ActionKind.SEAL, live, reason, Guard.LEASED),
    ]
