"""What an erasure would destroy, and the digest that confirms it."""

from collections.abc import Collection
from dataclasses import dataclass
from hashlib import sha256
from uuid import UUID

from django.db.models import Sum

from governance.coverage import holds_on
from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.lineage import with_derived
from lifecycle.catalog.models import Node
from lifecycle.catalog.nodes import get_node, require_control
from lifecycle.catalog.scopes import Scope, ScopeKind
from lifecycle.errors import InvalidInput
from lifecycle.keystore.keys import erased_among, live_key_ids, refuse_if_erased
from lifecycle.keystore.signing import canonical
from lifecycle.phrases import counted

Counts = dict[str, int]

OUTSIDE_REACH = (
    "Vak can't reach what an agent sent elsewhere, such as prompts given to a model provider, or "
    "the file that a conversation was imported from. It has no record of any such processor here."
)
BACKUPS = (
    "Vak has made no backups. Any other copy of the database holds this content only in "
    "encrypted form, which can't be read once its keys are destroyed."
)


@dataclass(frozen=True)
class Preview:
    scope: Scope
    node_ids: list[UUID]
    # Conversations, messages, bytes and keys.
    counts: Counts
    # How many of the nodes come along because they were derived from the scope.
    derived: int
    # Left empty for a member, who isn't told of holds.
    hold_ids: list[UUID]
    needs_approval: bool
    confirm_digest: str


def preview_erasure(scope: Scope, *, actor: Actor) -> Preview:
    actor.require(Permission.REQUEST_ERASURE)
    if scope.kind is not ScopeKind.CONVERSATION:
        raise InvalidInput(
            f"Only a conversation can be erased, not a whole {scope.kind}.",
            code="unsupported_scope",
            param="scope",
        )
    approves = actor.can(Permission.APPROVE_ERASURE)
    if not approves:
        require_control(get_node(scope.id, actor=actor).id, actor=actor)
    refuse_if_erased([scope.id])
    node_ids = resolve(scope, actor.tenant_id)
    hold_ids = holds_on(actor.tenant_id, node_ids) if approves else []
    return Preview(
        scope=scope,
        node_ids=node_ids,
        counts=count(actor.tenant_id, node_ids),
        derived=len(set(node_ids) - scope.node_ids(actor.tenant_id)),
        hold_ids=hold_ids,
        needs_approval=not approves,
        confirm_digest=digest(actor.tenant_id, str(scope), node_ids, hold_ids),
    )


def resolve(scope: Scope, tenant_id: UUID) -> list[UUID]:
    """Everything that erasing the scope takes and that isn't gone yet."""
    node_ids = with_derived(scope.node_ids(tenant_id))
    return sorted(node_ids - erased_among(node_ids))


def count(tenant_id: UUID, node_ids: Collection[UUID]) -> Counts:
    totals = Node.objects.filter(pk__in=node_ids).aggregate(Sum("length"), Sum("size"))
    return {
        "conversations": len(node_ids),
        "messages": int(totals["length__sum"] or 0),
        "bytes": int(totals["size__sum"] or 0),
        "keys": len(live_key_ids(tenant_id, node_ids)),
    }


def digest(tenant_id: UUID, scope: str, node_ids: list[UUID], hold_ids: list[UUID]) -> str:
    """Leaves out message and byte counts, or a live chat could never be erased."""
    covered = {
        "tenant": str(tenant_id),
        "scope": scope,
        "nodes": [str(one) for one in node_ids],
        "holds": [str(one) for one in hold_ids],
    }
    return sha256(canonical(covered)).hexdigest()


def in_words(counts: Counts) -> str:
    """For example "1 conversation with 32 messages"."""
    conversations = counted(counts.get("conversations", 0), "conversation")
    return f"{conversations} with {counted(counts.get('messages', 0), 'message')}"
