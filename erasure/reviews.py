"""The verdict of a review that ends in erasure."""

from uuid import UUID

from erasure.approvals import confirmed
from erasure.models import ErasureRequest
from erasure.preview import preview_erasure
from erasure.requests import request_erasure
from governance.models import Verdict
from governance.retention.reviews import Reviewed, verdict_on
from lifecycle.access.actor import Actor
from lifecycle.catalog.scopes import Scope, ScopeKind
from lifecycle.journal.decisions import decide


def erase_reviewed(
    node_id: UUID, reason: str, confirm_digest: str, *, actor: Actor
) -> ErasureRequest:
    """Record why, and request what the conversation's erasure preview showed."""
    scope = Scope(ScopeKind.CONVERSATION, node_id)

    def check() -> Reviewed:
        verdict = verdict_on(node_id, Verdict.ERASE, reason, actor=actor)
        confirmed(preview_erasure(scope, actor=actor), confirm_digest)
        return verdict

    decide(actor, check)
    return request_erasure(scope, confirm_digest, actor=actor)
