"""Purging each store of what an erasure left, and checking with a separate read."""

from collections.abc import Callable, Iterator

from django.db import transaction

from erasure.models import SETTLED, ErasureRequest, Reason, RequestStatus, StoreCheck, StoreStatus
from erasure.remains import Remains
from erasure.stores import last_stores, own_stores, title_of
from erasure.stores.base import NotYet, OutOfTime, Store, Verdict
from erasure.stores.webhooks import REQUIRED, announce
from lifecycle import clock
from lifecycle.access.actor import Actor
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.errors import VakError

_GOING_ON = Verdict(StoreStatus.PENDING, "It is being purged.")
# As many as a person's erasure has: not worth a record of each step.
_FEW_CHUNKS = 3
_REMOVED = "An owner removed it before it had acknowledged."


class NotVerified(VakError):
    code = "not_verified"


def settle(request: ErasureRequest, remains: Remains, has_time: Callable[[], bool]) -> bool:
    """Purge and verify every store. False if time ran out; any other shortfall raises."""
    required = announce(request, remains, has_time)
    for stores in ([*own_stores(request, has_time), *required], last_stores(request)):
        verdicts = _purge(stores, remains, request)
        is_cut_short = _GOING_ON in verdicts.values()
        if not is_cut_short:
            verdicts = {
                s.name: verdicts.get(s.name) or verdict_of(s, remains, request) for s in stores
            }
        _record(request, stores, verdicts)
        if is_cut_short:
            return False
        _refuse_unsettled(verdicts)
    unanswered = request.checks.filter(store__startswith=REQUIRED).exclude(status__in=SETTLED)
    unanswered.update(status=StoreStatus.NOT_APPLICABLE, detail=_REMOVED, checked_at=clock.now())
    _mark_purged(request)
    return True


def purge_again(request: ErasureRequest, remains: Remains, has_time: Callable[[], bool]) -> None:
    """For a request that has its receipt, and whose remains have come back."""
    if not request.is_offboarding:
        announce(request, remains, has_time)  # A restore may have dropped what was yet to be sent.
    verdicts = _purge([*own_stores(request, has_time), *last_stores(request)], remains)
    if _GOING_ON not in verdicts.values():
        _refuse_unsettled(verdicts)
        _mark_purged(request)


def verdict_of(store: Store, remains: Remains, resuming: ErasureRequest | None = None) -> Verdict:
    if why := store.absence():
        return Verdict(StoreStatus.NOT_APPLICABLE, why)
    verdict = Verdict(StoreStatus.FAILED, "Nothing erased was found to check.")
    try:
        for chunk in _chunks(store, remains, resuming, len(remains.chunks)):
            if (verdict := store.verify(chunk)).status not in SETTLED:
                break
    except Exception as error:
        return _failure(error)
    return verdict


def _purge(
    stores: list[Store], remains: Remains, resuming: ErasureRequest | None = None
) -> dict[str, Verdict]:
    """Give the stores that didn't finish."""
    unfinished: dict[str, Verdict] = {}
    for store in stores:
        try:
            for chunk in () if store.absence() else _chunks(store, remains, resuming, 0):
                store.erase(chunk)
        except OutOfTime:
            return unfinished | {store.name: _GOING_ON}
        except Exception as error:
            unfinished[store.name] = _failure(error)
    return unfinished


def _chunks(
    store: Store, remains: Remains, resuming: ErasureRequest | None, before: int
) -> Iterator[Remains]:
    """Those that an attempt that was cut off didn't get through. The last is always among them."""
    is_paced = store.is_paced and len(remains.chunks) > _FEW_CHUNKS
    if resuming and (is_paced or (store.resumes and len(remains.chunks) > 1)):
        pending = {
            "tenant_id": resuming.tenant_id,
            "checked_at": clock.now(),
            **_GOING_ON._asdict(),
        }
        done = resuming.checks.get_or_create(store=store.name, defaults=pending)[0].steps_done
        for step, chunk in enumerate(remains.chunks[:-1], before + 1):
            if step > done:
                yield chunk
                resuming.checks.filter(store=store.name).update(steps_done=step)
                if is_paced and not before and not store.has_time():
                    raise OutOfTime
        yield remains.chunks[-1]
    else:
        yield from remains.chunks


def _record(request: ErasureRequest, stores: list[Store], verdicts: dict[str, Verdict]) -> None:
    earlier = dict(request.checks.values_list("store", "count")) if stores else {}
    checks = [
        StoreCheck(
            request=request,
            tenant_id=request.tenant_id,
            store=store.name,
            count=store.tally(request, earlier.get(store.name) or 0),
            checked_at=clock.now(),
            **verdicts.get(store.name, _GOING_ON)._asdict(),
        )
        for store in stores
    ]
    # What ran out of budget goes on from where it was. After a failure it starts over.
    progress = [] if _GOING_ON in verdicts.values() else ["steps_done"]
    with transaction.atomic():
        StoreCheck.objects.bulk_create(
            checks,
            update_conflicts=True,
            unique_fields=["request", "store"],
            update_fields=["status", "detail", "count", "checked_at", *progress],
        )
        if any(verdict.status is StoreStatus.FAILED for verdict in verdicts.values()):
            _mark_failed(request)


def _refuse_unsettled(verdicts: dict[str, Verdict]) -> None:
    for name, verdict in verdicts.items():
        if verdict.status not in SETTLED:
            raise NotVerified(f"{title_of(name)}, {verdict.status}: {verdict.detail}")


def _failure(error: Exception) -> Verdict:
    status = StoreStatus.PENDING if isinstance(error, NotYet) else StoreStatus.FAILED
    # Of anyone else's error only the type: a driver's message may quote data.
    said = (
        str(error) if isinstance(error, VakError) else f"The store raised {type(error).__name__}."
    )
    return Verdict(status, said)


def _mark_purged(request: ErasureRequest) -> None:
    ErasureRequest.objects.filter(pk=request.id).update(purge_due=False)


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
