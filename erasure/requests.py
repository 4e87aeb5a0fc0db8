"""Asking for an erasure, approving it and cancelling it. Only the reconciler carries one out."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import QuerySet

from erasure.entries import Approved, Requested, Stopped
from erasure.fences import rows_of
from erasure.models import (
    EXPORT_SCOPE,
    FILTER_SCOPE,
    OPEN,
    ErasureRequest,
    Reason,
    RequestStatus,
    Selection,
)
from erasure.obstacles import Obstacle, obstacle_to
from erasure.preview import LONE_DELAY, Approval, Preview, check_target, preview_erasure
from erasure.reach import Reach, Target, candidates, count, divide, pack, still_stored, unpack
from governance.exports.requests import get_export
from governance.holds import may_know_of_holds
from lifecycle import clock
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit.events import Cause
from lifecycle.catalog.filters import Filter
from lifecycle.catalog.models import Node
from lifecycle.catalog.scopes import Scope, ScopeKind
from lifecycle.errors import Conflict, NotAllowed, NotFound, PreviewChanged
from lifecycle.hooks import wake_worker
from lifecycle.ids import new_id
from lifecycle.journal.decisions import decide
from lifecycle.keystore.keys import refuse_if_erased
from lifecycle.keystore.notes import open_value, seal_value


def list_requests(*, actor: Actor) -> QuerySet[ErasureRequest]:
    """Newest first. A member sees those for their own conversations."""
    requests = ErasureRequest.objects.filter(tenant_id=actor.tenant_id)
    if not actor.can(Permission.OVERSEE):
        actor.require(Permission.REQUEST_ERASURE)
        requests = requests.filter(scope_id__in=Node.objects.visible_to(actor).values("id"))
    return requests.order_by("-created_at", "-id")


def get_request(request_id: UUID, *, actor: Actor) -> ErasureRequest:
    if request := list_requests(actor=actor).filter(pk=request_id).first():
        return request
    raise NotFound("No erasure request has that id.")


def stated_reason(request: ErasureRequest, *, actor: Actor) -> Reason:
    """Why it stopped, as far as the actor may know."""
    if request.reason == Reason.HOLD and not may_know_of_holds(actor):
        return Reason.NONE
    return Reason(request.reason)


def target_of(request: ErasureRequest) -> Target | None:
    """What was asked for. None for policy, a bundle, and a filter that has done its work."""
    what: Scope | Filter | None = request.scope
    if sealed := request.sealed_filter:
        what = open_value(request.tenant_id, request.id, "filter", sealed, Filter)
    return Target(what, request.whole_conversations, request.skip_kept) if what else None


def reach_of(request: ErasureRequest) -> tuple[Reach, bool]:
    """What a request would still take, and whether its scope has grown since it was submitted."""
    tenant_id = request.tenant_id
    target = Target(request.scope or Filter(), request.whole_conversations)
    selection = Selection.objects.filter(request=request).first()
    packed = bytes(selection.packed_ids) if selection else None
    if packed is not None and (request.skip_kept or not request.scope):
        listed = still_stored(tenant_id, unpack(packed))
    else:
        listed = candidates(request.scope, tenant_id) if request.scope else set()
    reach = divide(target, tenant_id, listed)
    if packed is None or packed == pack(reach.touched):
        return reach, False
    return reach, not unpack(packed).issuperset(reach.touched)


def preview_request(request_id: UUID, *, actor: Actor) -> Preview:
    """What approving a request would erase now. For one that has stopped, what a new one would."""
    actor.require(Permission.APPROVE_ERASURE)
    request = get_request(request_id, actor=actor)
    target = target_of(request)
    if target is None:
        raise Conflict("That request has nothing to preview.", code="closed")
    if request.status not in OPEN:
        return preview_erasure(target, actor=actor)
    return Preview(target, reach_of(request)[0], actor)


def request_erasure(target: Target | Scope, confirm_digest: str, *, actor: Actor) -> ErasureRequest:
    """Submit what a preview showed. Sending the same confirmation again gives the same request.

    If someone else's request for the same thing is waiting, confirming it approves that one.
    """
    target = target if isinstance(target, Target) else Target(target)
    actor.require(Permission.REQUEST_ERASURE)
    confirm_digest = confirm_digest.strip().lower()
    scope_kind, scope_id = target.scope or (FILTER_SCOPE, actor.tenant_id)
    request_id = new_id()

    def check() -> Requested | Approved | Stopped | None:
        nonlocal request_id
        earlier = list_requests(actor=actor).filter(scope_kind=scope_kind, scope_id=scope_id)
        same = earlier.filter(confirm_digest=confirm_digest)
        if (
            sent := same.filter(status__in=(*OPEN, RequestStatus.COMPLETED))
            .exclude(approved_at=None)
            .first()
        ):
            request_id = sent.id
            return None
        preview = _confirmed_preview(target, confirm_digest, actor)
        running = (earlier if target.scope else same).filter(status__in=OPEN).first()
        if running is None:
            return _new_request(request_id, preview)
        request_id = running.id
        if (running.whole_conversations, running.skip_kept) != target[1:]:
            raise Conflict(f"Request {running.id} is open for this. Cancel it first.", code="open")
        is_own = running.requested_by == actor.id
        if running.approved_at or preview.approval is Approval.STEWARD:
            return None
        if is_own and preview.approval is Approval.SECOND_ADMIN:
            return None
        return _verdict(running, None, actor)

    decide(actor, check)
    return get_request(request_id, actor=actor)


def why_not_approve(request: ErasureRequest, *, actor: Actor) -> str | None:
    """None if the actor's approval would move the request on."""
    if not actor.can(Permission.APPROVE_ERASURE):
        return "Only an owner or a steward can approve an erasure."
    if request.takes_two and request.requested_by == actor.id:
        return "Another owner or steward has to approve this, since you requested it."
    if request.status != RequestStatus.PREVIEWED and not (
        request.is_waiting and request.approved_alone
    ):
        return "It isn't waiting for approval."
    return None


def approve_erasure(
    request_id: UUID, confirm_digest: str | None = None, *, actor: Actor
) -> ErasureRequest:
    """Approve what was requested. Give the digest of any fresh preview that the approver saw.

    Approving what a lone admin had confirmed ends its delay.
    """
    actor.require(Permission.APPROVE_ERASURE)

    def check() -> Approved | Stopped | None:
        request = get_request(request_id, actor=actor)
        if request.status in (RequestStatus.BLOCKED, RequestStatus.CANCELLED):
            raise Conflict(f"That request was {request.status}. Make a new one.", code="closed")
        refusal = why_not_approve(request, actor=actor)
        if refusal and request.takes_two and request.requested_by == actor.id:
            raise NotAllowed(refusal, code="second_admin_needed")
        return None if refusal else _verdict(request, confirm_digest, actor)

    decide(actor, check)
    return get_request(request_id, actor=actor)


def can_cancel(request: ErasureRequest, *, actor: Actor) -> bool:
    waiting = request.status in (RequestStatus.PREVIEWED, RequestStatus.APPROVED)
    return waiting and (actor.can(Permission.APPROVE_ERASURE) or request.requested_by == actor.id)


def cancel_erasure(request_id: UUID, *, actor: Actor) -> ErasureRequest:
    """Withdraw a request that hasn't started. What it hid comes back."""
    actor.require(Permission.REQUEST_ERASURE)

    def check() -> Stopped | None:
        request = get_request(request_id, actor=actor)
        if request.requested_by != actor.id:
            actor.require(Permission.APPROVE_ERASURE)
        if request.status == RequestStatus.CANCELLED:
            return None
        if not can_cancel(request, actor=actor):
            raise Conflict(f"It is too late to cancel: it is {request.status}.", code="too_late")
        return Stopped(request_id, RequestStatus.CANCELLED)

    decide(actor, check)
    return get_request(request_id, actor=actor)


def discard_export(export_id: UUID, *, actor: Actor) -> ErasureRequest:
    """Erase a bundle before it expires. It is only a copy, so this needs no preview."""
    actor.require(Permission.APPROVE_ERASURE)
    request_id = new_id()

    def check() -> Requested | None:
        nonlocal request_id
        get_export(export_id, actor=actor)
        refuse_if_erased([export_id])
        node = Node.objects.get(pk=export_id)
        if node.erasure_id:
            request_id = node.erasure_id
            return None
        why = obstacle_to(actor.tenant_id, [export_id])
        then = Stopped.by(request_id, why) if why else Approved(request_id, [export_id])
        counts = count(actor.tenant_id, Reach(), [export_id])
        wake_worker(actor.tenant_id)
        return Requested(request_id, EXPORT_SCOPE, export_id, Cause.REQUEST, "", counts, then)

    decide(actor, check)
    return get_request(request_id, actor=actor)


def _confirmed_preview(target: Target, confirm_digest: str, actor: Actor) -> Preview:
    check_target(target, actor=actor)
    if target.scope and target.scope.kind is not ScopeKind.CONVERSATION:
        # Wait for whoever is adding to the scope, so that the listing misses nothing.
        list(rows_of(target.scope).select_for_update(no_key=True))
    return confirmed(preview_erasure(target, actor=actor), confirm_digest)


def confirmed(preview: Preview, confirm_digest: str) -> Preview:
    if preview.confirm_digest != confirm_digest.strip().lower():
        raise PreviewChanged(
            "That digest doesn't match what would be erased now. Preview it again. If new "
            "conversations keep arriving, pause the agent first.",
            param="confirm_digest",
        )
    return preview


def _new_request(request_id: UUID, preview: Preview) -> Requested:
    target, tenant_id = preview.target, preview.actor.tenant_id
    if not (preview.reach.touched or preview.closes):
        raise Conflict("That leaves nothing to erase.", code="nothing_to_erase")
    then: Approved | Stopped | None = None
    if preview.obstacle and preview.approval is not Approval.STEWARD:
        then = Stopped.by(request_id, preview.obstacle)
    elif not preview.needs_approval:
        then = _approval(request_id, preview, alone=preview.approval is Approval.DELAY)
    scope_kind, scope_id = target.scope or (FILTER_SCOPE, tenant_id)
    return Requested(
        request_id,
        scope_kind,
        scope_id,
        Cause.REQUEST,
        preview.confirm_digest,
        preview.counts,
        then,
        None if preview.window_days is not None else pack(preview.reach.touched),
        target.whole_conversations,
        target.skip_kept,
        None if target.scope else seal_value(tenant_id, request_id, "filter", target.what),
    )


def _verdict(
    request: ErasureRequest, confirm_digest: str | None, actor: Actor
) -> Approved | Stopped:
    """What follows an approval: it starts, unless it has grown or something keeps it."""
    target, (reach, grew) = target_of(request), reach_of(request)
    assert target
    preview = Preview(target, reach, actor)
    if confirm_digest is not None:
        confirmed(preview, confirm_digest)
    if not (reach.touched or preview.closes):
        return Stopped(request.id, RequestStatus.CANCELLED, Reason.NOTHING_LEFT)
    if grew or (not request.is_offboarding and _someone_joined(request, preview)):
        return Stopped.by(request.id, Obstacle(Reason.SCOPE_GREW))
    if preview.obstacle:
        return Stopped.by(request.id, preview.obstacle)
    alone = request.takes_two and request.requested_by == actor.id
    return _approval(request.id, preview, alone=alone, since=request.approved_at)


def _someone_joined(request: ErasureRequest, preview: Preview) -> bool:
    """Each has a key of their own. So has each bundle, but a new bundle is no growth."""
    if request.closes and not request.whole_conversations:
        return False  # Its fence keeps newcomers out, or else their turns aren't taken.
    now, then = preview.counts, request.previewed
    return bool(now["keys"] - now.get("exports", 0) > then["keys"] - then.get("exports", 0))


def _approval(
    request_id: UUID, preview: Preview, *, alone: bool, since: datetime | None = None
) -> Approved:
    reach, window = preview.reach, preview.window_days
    delay = max(LONE_DELAY * alone, timedelta(window or 0))
    not_before = (since or clock.now()) + delay if delay else None
    wake_worker(preview.actor.tenant_id)
    if window is not None:
        return Approved(request_id, [], not_before=not_before)
    fenced = Node.objects.filter(tenant_id=preview.actor.tenant_id, erasure_id__isnull=False)
    others = fenced.stored().filter(expired=False).exclude(erasure_id=request_id)
    if others.exists() and (taken := others.filter(id__among=reach.node_ids).first()):
        raise Conflict(
            f"Request {taken.erasure_id} is erasing part of this. Let it finish, or cancel it.",
            code="overlap",
        )
    return Approved(request_id, reach.node_ids, reach.shared_ids, reach.part_key_ids, not_before)
