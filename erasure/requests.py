"""Asking for an erasure, approving it and cancelling it. Only the reconciler carries one out."""

from uuid import UUID

from django.db.models import QuerySet

from erasure.entries import Approved, Requested, Stopped
from erasure.models import OPEN, ErasureRequest, Reason, RequestStatus
from erasure.preview import Preview, count, preview_erasure, resolve
from governance.coverage import holds_on
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit.events import Cause
from lifecycle.catalog.models import Node
from lifecycle.catalog.scopes import Scope
from lifecycle.errors import Conflict, NotFound, PreviewChanged
from lifecycle.hooks import wake_worker
from lifecycle.ids import new_id
from lifecycle.journal.decisions import decide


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
    """Why it stopped, as far as the actor may know. A member isn't told of holds."""
    if request.reason == Reason.HOLD and not actor.can(Permission.OVERSEE):
        return Reason.NONE
    return Reason(request.reason)


def request_erasure(scope: Scope, confirm_digest: str, *, actor: Actor) -> ErasureRequest:
    """Submit what a preview showed. A steward's request is approved by being confirmed.

    Sending the same confirmation again gives the same request.
    """
    actor.require(Permission.REQUEST_ERASURE)
    confirm_digest = confirm_digest.strip().lower()
    request_id = new_id()

    def check() -> Requested | Approved | Stopped | None:
        nonlocal request_id
        earlier = list_requests(actor=actor).filter(scope_id=scope.id)
        done = earlier.filter(status=RequestStatus.COMPLETED).first()
        if done and done.confirm_digest == confirm_digest:
            request_id = done.id
            return None
        running = earlier.filter(status__in=OPEN).first()
        if running and running.approved_at and running.confirm_digest == confirm_digest:
            request_id = running.id
            return None
        preview = _confirmed_preview(scope, confirm_digest, actor)
        request_id = running.id if running else request_id
        if running and (running.approved_at or preview.needs_approval):
            return None
        then = None if preview.needs_approval else _approval(request_id, preview.node_ids, actor)
        if running:
            return then
        return Requested(request_id, *scope, Cause.REQUEST, confirm_digest, preview.counts, then)

    decide(actor, check)
    return get_request(request_id, actor=actor)


def approve_erasure(
    request_id: UUID, confirm_digest: str | None = None, *, actor: Actor
) -> ErasureRequest:
    """Approve what was requested. Give the digest of any fresh preview that the approver saw."""
    actor.require(Permission.APPROVE_ERASURE)

    def check() -> Approved | Stopped | None:
        request = get_request(request_id, actor=actor)
        if request.status in (RequestStatus.BLOCKED, RequestStatus.CANCELLED):
            raise Conflict(f"That request was {request.status}. Make a new one.", code="closed")
        if request.approved_at or request.scope is None:
            return None
        node_ids = resolve(request.scope, actor.tenant_id)
        if not node_ids:
            return Stopped(request_id, RequestStatus.CANCELLED, Reason.NOTHING_LEFT)
        if confirm_digest is not None:
            _confirmed_preview(request.scope, confirm_digest, actor)
        newer = Node.objects.filter(pk__in=node_ids, created_at__gt=request.created_at)
        someone_joined = count(actor.tenant_id, node_ids)["keys"] > request.previewed["keys"]
        if someone_joined or newer.exists():
            return Stopped(request_id, RequestStatus.BLOCKED, Reason.SCOPE_GREW)
        return _approval(request_id, node_ids, actor)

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


def _confirmed_preview(scope: Scope, confirm_digest: str, actor: Actor) -> Preview:
    preview = preview_erasure(scope, actor=actor)
    if preview.confirm_digest != confirm_digest:
        raise PreviewChanged(
            "That digest doesn't match what would be erased now. Preview it again.",
            param="confirm_digest",
        )
    return preview


def _approval(request_id: UUID, node_ids: list[UUID], actor: Actor) -> Approved | Stopped:
    if hold_ids := holds_on(actor.tenant_id, node_ids):
        return Stopped(request_id, RequestStatus.BLOCKED, Reason.HOLD, tuple(hold_ids))
    wake_worker(actor.tenant_id)
    return Approved(request_id, node_ids, Cause.REQUEST)
