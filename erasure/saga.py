"""Carrying out an erasure: stage, commit, purge, verify, receipt.

Each step reads where the request stands and does what comes next, so any of them can be cut off
and run again.
"""

from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from datetime import timedelta
from uuid import UUID

from django.db.models import F, Q

from erasure import receipts
from erasure.batches import BatchErased, TenantShredded
from erasure.copies import handed_over
from erasure.counts import count, count_tenant
from erasure.entries import Committed, ReceiptIssued, Staged, Stopped
from erasure.evidence import unless_held_since
from erasure.fences import parts_of
from erasure.limits import index_key_deadline
from erasure.models import (
    EVIDENCE_SCOPE,
    RUNNABLE,
    SETTLED,
    ErasureRequest,
    Reason,
    RequestStatus,
    StoreStatus,
)
from erasure.obstacles import (
    Obstacle,
    fenced_by,
    obstacle_to,
    obstacle_to_the_rest,
    parts_fenced_by,
    still_clear,
)
from erasure.reach import Reach, follow, in_order, with_bundles
from erasure.remains import Remains, remains_of
from erasure.selections import filter_of, reach_of
from erasure.stores import last_stores, own_stores
from erasure.verification import settle
from governance.retention.due import due_copies, due_pieces
from lifecycle import clock, pacing, sql
from lifecycle.access.actor import Actor
from lifecycle.audit.events import Cause
from lifecycle.catalog.models import Node, OnExpiry
from lifecycle.catalog.scopes import Scope, ScopeKind, refs_of
from lifecycle.journal.decisions import decide, journal_head
from lifecycle.keystore.keys import erased_among
from lifecycle.keystore.models import DataKey
from lifecycle.lookups import Ids
from lifecycle.tenants.directory import is_default_space

BATCH = 2000
# Policy stages an expiry in one tick and commits it a tick later. Until then it can be restored.
POLICY_GRACE = timedelta(minutes=10)

Step = BatchErased | TenantShredded | Committed | Stopped | None


def advance(tenant_id: UUID, request_id: UUID, *, has_time: Callable[[], bool]) -> None:
    """Take a request as far as it can go now."""
    claim = {"claims": F("claims") + 1, "claimed_at": clock.now()}
    ErasureRequest.objects.filter(pk=request_id).update(**claim)
    checked_at = stage(tenant_id, request_id)
    while checked_at := commit_batch(tenant_id, request_id, checked_at):
        if not has_time():
            return
    request = ErasureRequest.objects.get(pk=request_id)
    if request.status in RUNNABLE and request.committed_at:
        with pacing.setting_up():
            remains = remains_of(request)
        is_evidence = request.scope_kind == EVIDENCE_SCOPE
        with unless_held_since(request) if is_evidence else nullcontext(True) as may_purge:
            if may_purge and settle(request, remains, has_time):
                issue_receipt(request, remains)


def stage(tenant_id: UUID, request_id: UUID) -> int:
    """List the scope, now that it is fenced, and start if it is still what was approved.

    Gives the number of its decision if it started.
    """
    number = 0

    def check() -> Staged | Stopped | None:
        nonlocal number
        request = ErasureRequest.objects.get(pk=request_id)
        if request.status != RequestStatus.APPROVED:
            return None
        if why := obstacle_to_the_rest(request) or (not request.is_waiting and _growth(request)):
            return Stopped.by(request_id, why)
        if request.is_waiting:
            return None
        number = journal_head(tenant_id) + 1
        _note_checked(request, number)
        return Staged(request_id, clock.now() + POLICY_GRACE * request.by_policy)

    return number if isinstance(decide(Actor.system(tenant_id), check), Staged) else 0


def commit_batch(tenant_id: UUID, request_id: UUID, checked_at: int = 0) -> int:
    """Check holds again, destroy the next batch's keys, and give that decision's number, or 0.

    If the journal still ends at `checked_at`, or has gained nothing that keeps data, no hold is
    new, so only this batch is checked.
    """
    number = 0

    def check() -> Step:
        nonlocal number
        request = ErasureRequest.objects.get(pk=request_id)
        if request.status not in RUNNABLE or request.committed_at or not request.staged_at:
            return None
        number = journal_head(tenant_id) + 1
        is_clear = number == checked_at + 1 or (request.erased and still_clear([request]))
        if not is_clear and (why := obstacle_to_the_rest(request)):
            return _stop(request, why)
        _note_checked(request, number)
        if request.not_before and clock.now() < request.not_before:
            return None
        return _shred(request) if request.is_offboarding else _next_step(request)

    return number if isinstance(decide(Actor.system(tenant_id), check), BatchErased) else 0


def issue_receipt(request: ErasureRequest, remains: Remains) -> None:
    def check() -> ReceiptIssued | None:
        request.refresh_from_db()
        if request.status not in RUNNABLE or not _is_verified(request):
            return None
        status = RequestStatus.BLOCKED if request.stopped_by else RequestStatus.COMPLETED
        signed = receipts.compose(request, status, remains)
        return ReceiptIssued(request.id, status, Reason(request.stopped_by), signed)

    decide(Actor.system(request.tenant_id), check)


def others_must_finish(request: ErasureRequest) -> bool:
    """A tenant ends only after every erasure that has begun in it has its receipt."""
    running = ErasureRequest.objects.filter(tenant_id=request.tenant_id, status__in=RUNNABLE)
    return request.is_offboarding and running.exclude(pk=request.id).exclude(erased={}).exists()


def _note_checked(request: ErasureRequest, number: int) -> None:
    """Call it while making the decision with that number, which may yet come to nothing."""
    ErasureRequest.objects.filter(pk=request.id).update(clear_through=number - 1)


def _is_verified(request: ErasureRequest) -> bool:
    """No store falls short, and every one that is deployed was verified."""
    statuses = dict(request.checks.values_list("store", "status"))
    deployed = [one for one in (*own_stores(request), *last_stores(request)) if not one.absence()]
    return {*statuses.values()} <= {*SETTLED} and all(
        statuses.get(one.name) == StoreStatus.VERIFIED for one in deployed
    )


def _growth(request: ErasureRequest) -> Obstacle | None:
    """It has grown if it has a new node, or someone else has joined one that it takes whole."""
    if request.by_policy or request.is_offboarding:
        return None
    reach, grew = reach_of(request)
    joined = reach.shared_ids and fenced_by(request.id).filter(id__among=reach.shared_ids).exists()
    return Obstacle(Reason.SCOPE_GREW) if grew or joined else None


def _stop(request: ErasureRequest, why: Obstacle) -> Step:
    return _committed(request, why) if request.erased else Stopped.by(request.id, why)


def _committed(request: ErasureRequest, why: Obstacle | None = None) -> Committed:
    remains = remains_of(request)
    gone = Reach(remains.content_ids, set(remains.parts.values()), remains.parts)
    forgotten = [] if why else _with_its_filter(request)
    return Committed(request.id, why, forgotten, handed_over(request.tenant_id, gone))


def _next_step(request: ErasureRequest) -> Step:
    """First what is fenced, then what a restore dropped, then the scope itself."""
    tenant_id, reach, closing = request.tenant_id, _fenced_batch(request), None
    if not (reach.touched or request.by_policy):
        reach = _leftovers(request)
        dropped = _without_rows(reach)
        if request.closes and dropped.touched != reach.touched:
            return _stop(request, Obstacle(Reason.SCOPE_GREW))
        reach = dropped
        closing = None if reach.touched else _still_open(request)
    if not (reach.touched or closing):
        if request.erased:
            return _committed(request)
        return Stopped(request.id, RequestStatus.CANCELLED, Reason.NOTHING_LEFT)
    reach = _with_derived(request, reach)
    if why := obstacle_to(tenant_id, reach.touched, closing):
        return _stop(request, why)
    closed_ids = sorted(closing.ids()) if closing else []
    reach, export_ids = with_bundles(reach, closed_ids)
    people = closed_ids if request.scope_kind == ScopeKind.PERSON else []
    so_far = Counter(request.erased)
    so_far.update(counts := count(tenant_id, reach, export_ids, people, closing))
    pacing.spend(counts["bytes"])
    return BatchErased(
        request.id,
        reach.node_ids,
        Cause(request.cause),
        dict(so_far),
        index_key_deadline(request, clock.now()),
        reach.shared_ids,
        reach.part_key_ids,
        export_ids,
        closing,
        closed_ids,
        list(reach.flagged),
        list(reach.spared),
    )


def _with_derived(request: ErasureRequest, batch: Reach) -> Reach:
    """What has no other source by now goes in the same batch, so that nothing is left behind."""
    keys = DataKey.objects.filter(id__among=batch.part_key_ids)
    parts = dict(keys.values_list("id", "subject_id")) if batch.part_key_ids else {}
    spare_kept, locked = request.by_policy or request.skip_kept, set(batch.node_ids)
    while True:
        reach = follow(
            request.tenant_id,
            batch.node_ids,
            parts,
            spare_kept=spare_kept,
            by_policy=request.by_policy,
        )
        unlocked = {*reach.touched, *reach.spared.values()} - locked
        if not unlocked:
            break
        # They may have no fence. Wait for whoever is writing to one, or deriving from it.
        nodes = Node.objects.filter(id__among=unlocked).order_by("id")
        list(nodes.select_for_update(no_key=True).values_list("id"))
        locked |= unlocked
    if reach.flagged:
        flagged, own_parts = Ids(reach.flagged.values()), parts_fenced_by(request.id)
        later = {
            *fenced_by(request.id).filter(id__among=flagged).values_list("id", flat=True),
            *own_parts.filter(node_id__among=flagged).values_list("key_id", flat=True),
        }
        reach.flagged = {k: n for k, n in reach.flagged.items() if later.isdisjoint((k, n))}
    return reach


def _with_its_filter(request: ErasureRequest) -> list[UUID]:
    """The request itself, and earlier tries at the same that came to nothing."""
    if request.sealed_filter is None:
        return []
    earlier = ErasureRequest.objects.filter(tenant_id=request.tenant_id).exclude(sealed_filter=None)
    # After a partial erasure, the blocked request is still needed to ask for the rest.
    statuses = [RequestStatus.CANCELLED, *[RequestStatus.BLOCKED] * (not request.skip_kept)]
    own = filter_of(request)
    return [request.id, *(r.id for r in earlier.filter(status__in=statuses) if filter_of(r) == own)]


def _fenced_batch(request: ErasureRequest) -> Reach:
    fenced = fenced_by(request.id)
    if request.by_policy:  # A label may have changed since, or a last message come in.
        fenced = fenced.filter(due_at__lte=clock.now(), on_expiry=OnExpiry.ERASE)
    if node_ids := list(fenced.order_by("id").values_list("id", flat=True)[:BATCH]):
        return Reach(node_ids)
    parts = parts_fenced_by(request.id)
    if request.by_policy:
        pieces = due_pieces(request.tenant_id, clock.now()).values("key_id")
        copied = due_copies(request.tenant_id, clock.now()).values("key_id")
        parts = parts.filter(Q(key_id__in=pieces) | Q(key_id__in=copied))
    shared_ids = list(
        parts.order_by("node_id").values_list("node_id", flat=True).distinct()[:BATCH]
    )
    key_ids = parts.filter(node_id__among=shared_ids).values_list("key_id", flat=True)
    return Reach([], shared_ids, list(key_ids))


def _leftovers(request: ErasureRequest) -> Reach:
    """What is in its scope but wasn't fenced. An import must not store it again meanwhile."""
    if not reach_of(request)[0].touched:
        return Reach()
    sql.lock(sql.Lock.IMPORT, request.tenant_id)
    return reach_of(request)[0]


def _without_rows(reach: Reach) -> Reach:
    """What a restore dropped. Anything else that has no fence was never approved."""
    if not reach.touched:
        return reach
    stored = set(Node.objects.filter(id__among=reach.node_ids).values_list("id", flat=True))
    known = Ids(parts_of(reach).values_list("key_id", flat=True))
    keys = DataKey.objects.filter(id__among=reach.part_key_ids).exclude(id__among=known)
    parts = dict(keys.values_list("id", "subject_id"))
    node_ids = [one for one in reach.node_ids if one not in stored]
    return Reach(node_ids, in_order(set(parts.values())), parts)


def _still_open(request: ErasureRequest) -> Scope | None:
    """The default space is only emptied, since what has no agent is kept there."""
    scope = request.closes
    if scope is None or is_default_space(scope.id):
        return None
    return None if erased_among([scope.id]) else scope


def _shred(request: ErasureRequest) -> TenantShredded | None:
    if others_must_finish(request):
        return None
    reach, _ = reach_of(request)
    counts = count_tenant(request.tenant_id, reach)
    digest = receipts.ids_digest(refs_of(reach.node_ids))
    return TenantShredded(request.id, counts, digest, handed_over(request.tenant_id, None))
