"""Carrying out an erasure: stage, commit, purge, verify, receipt.

Each step reads where the request stands and does what comes next, so any of them can be cut off
and run again.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from datetime import timedelta
from uuid import UUID

from django.db import transaction

from erasure import receipts
from erasure.entries import (
    Approved,
    BatchErased,
    Committed,
    ReceiptIssued,
    Requested,
    Staged,
    Stopped,
    fenced_by,
)
from erasure.models import (
    RUNNABLE,
    TRASH_SCOPE,
    ErasureRequest,
    Reason,
    RequestStatus,
    StoreCheck,
    StoreStatus,
)
from erasure.preview import count, digest, resolve
from erasure.stores import deployed_stores
from erasure.stores.base import Store, Verdict
from governance.coverage import covering, held, holds_on
from governance.retention import in_trash
from lifecycle import clock, sql
from lifecycle.access.actor import Actor
from lifecycle.audit import log
from lifecycle.audit.events import Cause, Event
from lifecycle.catalog.models import Node, State
from lifecycle.errors import VakError
from lifecycle.ids import new_id
from lifecycle.journal.decisions import decide

BATCH = 500
# Policy stages an expiry in one tick and commits it a tick later. Until then it can be restored.
POLICY_GRACE = timedelta(minutes=10)


class NotVerified(VakError):
    code = "not_verified"


def expire_trash(tenant_id: UUID, node_ids: Collection[UUID]) -> None:
    """Stage the erasure of those nodes whose trash window has ended."""

    def check() -> Requested | None:
        due = in_trash(tenant_id).filter(pk__in=node_ids, due_at__lte=clock.now(), erasure_id=None)
        listed = set(due.values_list("id", flat=True))
        ids = sorted(listed - covering(tenant_id, listed).keys())
        if not ids:
            return None
        request_id = new_id()
        return Requested(
            request_id,
            TRASH_SCOPE,
            tenant_id,
            Cause.POLICY,
            confirm_digest=digest(tenant_id, TRASH_SCOPE, ids, []),
            counts=count(tenant_id, ids),
            then=Approved(request_id, ids, Cause.POLICY),
        )

    if requested := decide(Actor.system(tenant_id), check):
        stage(tenant_id, requested.request_id)


def advance(tenant_id: UUID, request_id: UUID, *, has_time: Callable[[], bool]) -> None:
    """Take a request as far as it can go now."""
    stage(tenant_id, request_id)
    while commit_batch(tenant_id, request_id):
        if not has_time():
            return
    request = ErasureRequest.objects.get(pk=request_id)
    if request.status in RUNNABLE and request.committed_at:
        node_ids = receipts.erased_node_ids(request_id)
        failures = purge(tenant_id, node_ids)
        verify(request, node_ids, failures)
        issue_receipt(tenant_id, request_id)


def obstacle(request: ErasureRequest) -> tuple[Reason, list[UUID]]:
    """The guard: what stops this request from destroying more, and the holds if it is those."""
    fenced = set(fenced_by(request.id).values_list("id", flat=True))
    in_scope = set(resolve(request.scope, request.tenant_id)) if request.scope else fenced
    if hold_ids := holds_on(request.tenant_id, fenced | in_scope):
        return Reason.HOLD, hold_ids
    if not request.erased and Node.objects.filter(pk__in=in_scope - fenced).exists():
        return Reason.SCOPE_GREW, []
    return Reason.NONE, []


def stage(tenant_id: UUID, request_id: UUID) -> None:
    """List the scope, now that it is fenced, and start if it is still what was approved."""

    def check() -> Staged | Stopped | None:
        request = ErasureRequest.objects.get(pk=request_id)
        if request.status != RequestStatus.APPROVED:
            return None
        reason, hold_ids = obstacle(request)
        if reason:
            return Stopped(request_id, RequestStatus.BLOCKED, reason, tuple(hold_ids))
        return Staged(request_id, clock.now() + POLICY_GRACE * request.by_policy)

    decide(Actor.system(tenant_id), check)


def commit_batch(tenant_id: UUID, request_id: UUID) -> bool:
    """Check holds again and destroy the next batch's keys. False when there was no batch."""

    def check() -> BatchErased | Committed | Stopped | None:
        request, now = ErasureRequest.objects.get(pk=request_id), clock.now()
        if request.status not in RUNNABLE or request.committed_at or not request.not_before:
            return None
        node_ids = _next_batch(request)
        if hold_ids := tuple(holds_on(tenant_id, node_ids) or _holds_on_the_rest(request)):
            if request.erased:
                return Committed(request_id, hold_ids)
            return Stopped(request_id, RequestStatus.BLOCKED, Reason.HOLD, hold_ids)
        if now < request.not_before:
            return None
        if not node_ids:
            if request.erased:
                return Committed(request_id)
            if reason := obstacle(request)[0]:
                return Stopped(request_id, RequestStatus.BLOCKED, reason)
            return Stopped(request_id, RequestStatus.CANCELLED, Reason.NOTHING_LEFT)
        so_far = Counter(request.erased)
        so_far.update(count(tenant_id, node_ids))
        deadline = receipts.index_key_deadline(request, now)
        return BatchErased(request_id, node_ids, Cause(request.cause), dict(so_far), deadline)

    return isinstance(decide(Actor.system(tenant_id), check), BatchErased)


def purge(tenant_id: UUID, node_ids: list[UUID]) -> dict[str, Verdict]:
    """Remove what erased nodes left in each store, and give the stores that failed to."""
    failures = {}
    for store in deployed_stores():
        try:
            for chunk in _chunks(node_ids):
                store.erase(tenant_id, chunk)
        except Exception as error:
            failures[store.name] = _failure(error)
    if not failures:
        for chunk in _chunks(node_ids):
            Node.objects.filter(pk__in=chunk, state=State.ERASED).update(due_at=None)
    return failures


def verify(request: ErasureRequest, node_ids: list[UUID], failures: dict[str, Verdict]) -> None:
    """Record each store's verdict. Anything short of `verified` everywhere is tried again."""
    verdicts = {
        store.name: failures.get(store.name) or _verdict(store, request.tenant_id, node_ids)
        for store in deployed_stores()
    }
    with transaction.atomic():
        for name, verdict in verdicts.items():
            StoreCheck.objects.update_or_create(
                request=request,
                tenant_id=request.tenant_id,
                store=name,
                defaults={**verdict._asdict(), "checked_at": clock.now()},
            )
        if any(verdict.status is StoreStatus.FAILED for verdict in verdicts.values()):
            _mark_failed(request)
    for name, verdict in verdicts.items():
        if verdict.status is not StoreStatus.VERIFIED:
            raise NotVerified(f"{name} is {verdict.status}. {verdict.detail}")


def issue_receipt(tenant_id: UUID, request_id: UUID) -> None:
    def check() -> ReceiptIssued | None:
        request = ErasureRequest.objects.get(pk=request_id)
        verified = request.checks.filter(status=StoreStatus.VERIFIED).values_list(
            "store", flat=True
        )
        if request.status not in RUNNABLE or {s.name for s in deployed_stores()} - set(verified):
            return None
        status, reason = RequestStatus.COMPLETED, Reason.NONE
        if request.hold_ids:
            status, reason = RequestStatus.BLOCKED, Reason.HOLD
        return ReceiptIssued(request_id, status, reason, receipts.compose(request, status))

    decide(Actor.system(tenant_id), check)


def _next_batch(request: ErasureRequest) -> list[UUID]:
    fenced = fenced_by(request.id)
    if request.by_policy:
        fenced = fenced.filter(due_at__lte=clock.now())  # The window may have been lengthened.
    node_ids = list(fenced.order_by("id").values_list("id", flat=True)[:BATCH])
    if node_ids or request.scope is None:
        return node_ids
    # What a restore dropped has keys but no row to fence, so keep imports from storing it again.
    if left := set(resolve(request.scope, request.tenant_id)):
        sql.lock(sql.Lock.IMPORT, request.tenant_id)
    return sorted(left.difference(Node.objects.filter(pk__in=left).values_list("id", flat=True)))


def _holds_on_the_rest(request: ErasureRequest) -> list[UUID]:
    """A hold on any part stops the whole, not only the batch that it falls in."""
    covered = fenced_by(request.id).filter(held(request.tenant_id))
    return holds_on(request.tenant_id, list(covered.values_list("id", flat=True)[:BATCH]))


def _verdict(store: Store, tenant_id: UUID, node_ids: list[UUID]) -> Verdict:
    verdict = Verdict(StoreStatus.FAILED, "No erased node was found to check.")
    try:
        for chunk in _chunks(node_ids):
            if (verdict := store.verify(tenant_id, chunk)).status is not StoreStatus.VERIFIED:
                break
    except Exception as error:
        return _failure(error)
    return verdict


def _failure(error: Exception) -> Verdict:
    # Only the type: a driver's message may quote data.
    return Verdict(StoreStatus.FAILED, f"The store raised {type(error).__name__}.")


def _mark_failed(request: ErasureRequest) -> None:
    executing = ErasureRequest.objects.filter(pk=request.id, status=RequestStatus.EXECUTING)
    if executing.update(status=RequestStatus.FAILED, reason=Reason.STORE_FAILED):
        fact = log.Fact(
            Event.ERASURE_FAILED,
            "erasure",
            request.id,
            RequestStatus.EXECUTING,
            RequestStatus.FAILED,
            request.cause,
            request.id,
        )
        log.record(Actor.system(request.tenant_id), fact)


def _chunks(node_ids: list[UUID]) -> Iterator[list[UUID]]:
    return (node_ids[start : start + BATCH] for start in range(0, len(node_ids), BATCH))
