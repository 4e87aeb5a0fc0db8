"""The journal's record of an erasure, step by step. Replaying it is the restore guard."""

from datetime import datetime
from uuid import UUID

from django.db.models import F, QuerySet

from erasure.models import ErasureRequest, Reason, Receipt, RequestStatus, StoreCheck
from erasure.preview import Counts
from lifecycle import jsontext
from lifecycle.audit.events import Cause, Event
from lifecycle.audit.log import Fact
from lifecycle.catalog.models import Node, NodeQuerySet, State, Status
from lifecycle.catalog.states import facts_about
from lifecycle.journal.entries import Applying, Entry
from lifecycle.keystore import index_keys
from lifecycle.keystore.keys import destroy_keys


def fenced_by(request_id: UUID) -> NodeQuerySet:
    """The nodes that a request hides and has yet to erase."""
    return Node.objects.filter(erasure_id=request_id).stored()


def _request(request_id: UUID) -> QuerySet[ErasureRequest]:
    return ErasureRequest.objects.filter(pk=request_id)


def _step(to: Applying, request_id: UUID, event: Event, status: str, **changes: object) -> None:
    """Move a request to `status`, and record that."""
    for request in _request(request_id):
        _request(request_id).update(status=status, **changes)
        cause = Cause.HOLD if changes.get("reason") == Reason.HOLD else request.cause
        to.audit(Fact(event, "erasure", request_id, request.status, status, cause, request_id))


def _lift_fence(to: Applying, request_id: UUID, reason: Reason) -> None:
    cause = Cause.HOLD if reason is Reason.HOLD else Cause.REQUEST
    nodes = fenced_by(request_id)
    to.audit(
        *(
            fact._replace(from_state=Status.ERASING, to_state=fact.from_state)
            for fact in facts_about(nodes, Event.UNFENCED, cause=cause, cause_id=request_id)
        )
    )
    nodes.update(erasure_id=None, expired=False, revision=F("revision") + 1)


class Approved(Entry, tag="erasure.approved"):
    """Hides and fences the nodes at once, so that nothing depends on a worker being up."""

    request_id: UUID
    node_ids: list[UUID]
    cause: Cause

    def apply(self, to: Applying) -> None:
        _step(
            to,
            self.request_id,
            Event.ERASURE_APPROVED,
            RequestStatus.APPROVED,
            approved_at=to.at,
            approved_by=to.trace.actor_id,
            approved_role=to.trace.role,
            approved_via=to.trace.via,
        )
        nodes = Node.objects.filter(pk__in=self.node_ids).stored()
        to.audit(
            *facts_about(
                nodes.order_by("id").select_for_update(no_key=True),
                Event.FENCED,
                to_state=Status.ERASING,
                cause=self.cause,
                cause_id=self.request_id,
            )
        )
        nodes.update(
            erasure_id=self.request_id,
            expired=self.cause is Cause.POLICY,
            revision=F("revision") + 1,
        )


class Stopped(Entry, tag="erasure.stopped"):
    """Ends a request that has destroyed nothing."""

    request_id: UUID
    status: RequestStatus
    reason: Reason = Reason.NONE
    hold_ids: tuple[UUID, ...] = ()

    def apply(self, to: Applying) -> None:
        blocked = self.status is RequestStatus.BLOCKED
        _step(
            to,
            self.request_id,
            Event.ERASURE_BLOCKED if blocked else Event.ERASURE_CANCELLED,
            self.status,
            reason=self.reason,
            hold_ids=[str(one) for one in self.hold_ids],
            finished_at=to.at,
        )
        _lift_fence(to, self.request_id, self.reason)


class Requested(Entry, tag="erasure.requested"):
    request_id: UUID
    scope_kind: str
    scope_id: UUID
    cause: Cause
    confirm_digest: str
    counts: Counts
    # What happens in the same breath. Nothing, if it has to wait for a steward.
    then: Approved | Stopped | None

    def apply(self, to: Applying) -> None:
        _, made = ErasureRequest.objects.get_or_create(
            id=self.request_id,
            defaults={
                "tenant_id": to.tenant_id,
                "scope_kind": self.scope_kind,
                "scope_id": self.scope_id,
                "cause": self.cause,
                "status": RequestStatus.PREVIEWED,
                "confirm_digest": self.confirm_digest,
                "previewed": self.counts,
                "created_at": to.at,
                "requested_by": to.trace.actor_id,
                "requested_role": to.trace.role,
                "requested_via": to.trace.via,
            },
        )
        if made:
            fact = Fact(Event.ERASURE_REQUESTED, self.scope_kind, self.scope_id)
            to.audit(fact._replace(cause=self.cause, cause_id=self.request_id))
            if self.then:
                self.then.apply(to)


class Staged(Entry, tag="erasure.staged"):
    request_id: UUID
    not_before: datetime

    def apply(self, to: Applying) -> None:
        _step(
            to,
            self.request_id,
            Event.ERASURE_STAGED,
            RequestStatus.EXECUTING,
            staged_at=to.at,
            not_before=self.not_before,
        )


class BatchErased(Entry, tag="erasure.batch"):
    """The point of no return: this entry and the destruction of its keys commit together."""

    request_id: UUID
    node_ids: list[UUID]
    cause: Cause
    erased_so_far: Counts
    index_key_deadline: datetime

    def apply(self, to: Applying) -> None:
        nodes = Node.objects.filter(pk__in=self.node_ids).stored()
        by_policy = self.cause is Cause.POLICY
        status = Status.EXPIRED if by_policy else Status.ERASED
        facts = facts_about(
            nodes, Event.ERASED, to_state=status, cause=self.cause, cause_id=self.request_id
        )
        to.audit(*(fact._replace(from_state=Status.ERASING) for fact in facts))
        nodes.update(
            state=State.ERASED,
            erasure_id=self.request_id,
            expired=by_policy,
            due_at=to.at,
            revision=F("revision") + 1,
            index_due=False,
            head=b"",
            **dict.fromkeys(("size", "length", "sealed", "retracted"), 0),
        )
        _request(self.request_id).update(erased=self.erased_so_far)
        moot = ErasureRequest.objects.filter(
            scope_id__in=self.node_ids, status=RequestStatus.PREVIEWED
        )
        for request_id in moot.values_list("id", flat=True):
            Stopped(request_id, RequestStatus.CANCELLED, Reason.NOTHING_LEFT).apply(to)

    def commit_keys(self, to: Applying) -> None:
        destroy_keys(
            to.tenant_id, self.node_ids, request_id=self.request_id, cause=self.cause, at=to.at
        )
        index_keys.set_deadline(to.tenant_id, self.index_key_deadline)


class Committed(Entry, tag="erasure.committed"):
    """No more keys go: all are gone, or a hold has stopped the rest."""

    request_id: UUID
    hold_ids: tuple[UUID, ...] = ()

    def apply(self, to: Applying) -> None:
        holds = [str(one) for one in self.hold_ids]
        _request(self.request_id).update(committed_at=to.at, hold_ids=holds)
        _lift_fence(to, self.request_id, Reason.HOLD if holds else Reason.NONE)


class ReceiptIssued(Entry, tag="erasure.receipt"):
    request_id: UUID
    status: RequestStatus
    reason: Reason
    signed: str

    def apply(self, to: Applying) -> None:
        if not _request(self.request_id).filter(receipt=None).exists():
            return
        Receipt.objects.create(
            request_id=self.request_id, tenant_id=to.tenant_id, signed=self.signed, issued_at=to.at
        )
        for store, check in jsontext.decode(self.signed)["receipt"]["stores"].items():
            StoreCheck.objects.update_or_create(
                request_id=self.request_id, tenant_id=to.tenant_id, store=store, defaults=check
            )
        _step(
            to,
            self.request_id,
            Event.RECEIPT_ISSUED,
            self.status,
            reason=self.reason,
            finished_at=to.at,
        )
