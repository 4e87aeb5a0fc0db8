"""Subject requests: a person asks to see their data or to have it erased, by a due date."""

import calendar
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import NamedTuple
from uuid import UUID

import msgspec
from django.db.models import QuerySet

from erasure.models import (
    OPEN,
    ErasureRequest,
    IdentityCheck,
    Receipt,
    SubjectKind,
    SubjectRequest,
    SubjectStatus,
)
from erasure.reach import Target
from erasure.requests import request_erasure
from governance.exports.requests import request_export
from governance.models import Export, NoticeKind
from governance.notices import withdraw
from lifecycle import clock
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit.events import Event
from lifecycle.audit.log import Fact
from lifecycle.catalog.scopes import Scope
from lifecycle.errors import Conflict, InvalidInput, NotFound
from lifecycle.ids import id_for
from lifecycle.journal.decisions import decide
from lifecycle.journal.entries import Applying, Entry
from lifecycle.jsontext import check_text
from lifecycle.keystore.keys import refuse_if_erased
from lifecycle.keystore.notes import open_note, seal_note
from lifecycle.keystore.root import TenantKeys
from lifecycle.people.identities import person_by_id, provide_person
from lifecycle.runs.models import Run, RunStatus

LONGEST_REFERENCE = 200


class SubjectText(NamedTuple):
    """Both are None for a role that handles no such requests."""

    reference: str | None = None
    refusal: str | None = None


class SubjectRequestSet(Entry, tag="subject_request.set"):
    """The whole of a request, as it is after a step."""

    id: UUID
    request_kind: SubjectKind
    status: SubjectStatus
    person_id: UUID
    sealed_reference: bytes
    received_on: date
    due_on: date
    created_at: datetime
    identity_check: str = ""
    checked_by: UUID | None = None
    checked_at: datetime | None = None
    answer_id: UUID | None = None
    sealed_refusal: bytes | None = None
    closed_at: datetime | None = None
    asked_within: UUID | None = None

    @classmethod
    def of(cls, row: SubjectRequest, **changes: object) -> "SubjectRequestSet":
        fields = {**vars(row), "request_kind": row.kind, **changes}
        return cls(**{name: fields[name] for name in cls.__struct_fields__})

    def apply(self, to: Applying) -> None:
        fields = msgspec.structs.asdict(self)
        fields["kind"] = fields.pop("request_kind")
        before = SubjectRequest.objects.filter(pk=self.id).first()
        SubjectRequest(tenant_id=to.tenant_id, **fields).save()
        if self.closed_at:
            withdraw(NoticeKind.REQUEST_MADE, self.id, to.at)
        if self.closed_at or self.due_on >= to.at.date():
            withdraw(NoticeKind.REQUEST_OVERDUE, self.id, to.at)
        fact = Fact(Event.SUBJECT_REQUEST_SET, "subject_request", self.id, cause_id=self.answer_id)
        to.audit(fact._replace(from_state=before.status if before else "", to_state=self.status))


def list_subject_requests(*, actor: Actor) -> QuerySet[SubjectRequest]:
    actor.require(Permission.OVERSEE)
    return SubjectRequest.objects.filter(tenant_id=actor.tenant_id).order_by("-created_at", "-id")


def overdue_requests(tenant_id: UUID) -> QuerySet[SubjectRequest]:
    waiting = SubjectRequest.objects.filter(tenant_id=tenant_id, status=SubjectStatus.OPEN)
    return waiting.filter(due_on__lt=clock.now().date()).order_by("due_on")


def get_subject_request(request_id: UUID, *, actor: Actor) -> SubjectRequest:
    if request := list_subject_requests(actor=actor).filter(pk=request_id).first():
        return request
    raise NotFound("No subject request has that id.")


def text_of(request: SubjectRequest, *, actor: Actor) -> SubjectText:
    if not actor.can(Permission.MANAGE_PEOPLE):
        return SubjectText()
    refusal = request.sealed_refusal
    return SubjectText(
        open_note(request.tenant_id, request.id, "reference", request.sealed_reference),
        open_note(request.tenant_id, request.id, "refusal", refusal) if refusal else None,
    )


def a_month_after(day: date) -> date:
    """The same day of the next month, or that month's last day."""
    first = (day.replace(day=1) + timedelta(32)).replace(day=1)
    return first.replace(day=min(day.day, calendar.monthrange(first.year, first.month)[1]))


def open_request(
    kind: SubjectKind,
    person: str,
    reference: str,
    *,
    received_on: date | None = None,
    due_on: date | None = None,
    actor: Actor,
) -> SubjectRequest:
    """`person` is an identity or an id. One that Vak doesn't know is added, to keep the record."""
    actor.require(Permission.MANAGE_PEOPLE)
    reference, now = check_text(reference, "reference", LONGEST_REFERENCE), clock.now()
    received_on = received_on or now.date()
    if received_on > now.date() + timedelta(1):  # It is already tomorrow somewhere.
        raise InvalidInput("It can't have been received in the future.", param="received_on")
    due_on = _checked_due(received_on, due_on or a_month_after(received_on))
    request_id = id_for(SubjectRequest)

    def check() -> SubjectRequestSet:
        # The identity's own id, so that the request stays with it if a link is undone.
        person_id = person_by_id(actor.tenant_id, person)
        person_id = person_id or provide_person(TenantKeys(actor.tenant_id), person)
        refuse_if_erased([person_id])
        sealed = seal_note(actor.tenant_id, request_id, "reference", reference)
        return SubjectRequestSet(
            request_id, kind, SubjectStatus.OPEN, person_id, sealed, received_on, due_on, now
        )

    decide(actor, check)
    return get_subject_request(request_id, actor=actor)


def check_identity(request_id: UUID, method: IdentityCheck, *, actor: Actor) -> SubjectRequest:
    """Record how the requester showed who they are. Nothing is exported or erased before that."""
    fields = {"identity_check": method, "checked_by": actor.id, "checked_at": clock.now()}
    return _change(request_id, lambda _: fields, actor)


def set_due_date(request_id: UUID, due_on: date, *, actor: Actor) -> SubjectRequest:
    return _change(request_id, lambda one: {"due_on": _checked_due(one.received_on, due_on)}, actor)


def refuse(request_id: UUID, reason: str, *, actor: Actor) -> SubjectRequest:
    def changes(request: SubjectRequest) -> dict[str, object]:
        running = ErasureRequest.objects.filter(status__in=OPEN, scope_id=request.scope.id)
        if request.kind == SubjectKind.ERASURE and running.exists():
            raise Conflict("Its erasure is under way. Cancel that first.", code="open")
        sealed = seal_note(actor.tenant_id, request_id, "refusal", reason)
        return {"status": SubjectStatus.REFUSED, "sealed_refusal": sealed, "closed_at": clock.now()}

    return _change(request_id, changes, actor)


def answer_with_export(request_id: UUID, *, actor: Actor) -> Export:
    export = request_export(_ready(request_id, SubjectKind.ACCESS, actor), actor=actor)
    _change(request_id, lambda _: {"answer_id": export.pk}, actor)
    return export


def answer_with_erasure(
    request_id: UUID,
    confirm_digest: str,
    *,
    whole_conversations: bool = False,
    skip_kept: bool = False,
    actor: Actor,
) -> ErasureRequest:
    """The digest is from the person's erasure preview. The receipt completes the request."""
    target = Target(_ready(request_id, SubjectKind.ERASURE, actor), whole_conversations, skip_kept)
    erasure = request_erasure(target, confirm_digest, actor=actor)
    with suppress(Conflict):  # A quick worker has completed it already.
        _change(request_id, lambda _: {"answer_id": erasure.id}, actor)
    return erasure


def why_not_complete(request: SubjectRequest) -> str | None:
    if request.kind == SubjectKind.ACCESS:
        made = Run.objects.filter(pk=request.answer_id or request.id, status=RunStatus.COMPLETED)
        return None if made.exists() else "Export their data first, and send it to them."
    theirs = Receipt.objects.filter(request__scope_id__among=request.scope.ids())
    signed = theirs.filter(issued_at__gte=request.created_at)
    return None if signed.exists() else "It has no erasure receipt yet."


def complete(request_id: UUID, *, actor: Actor) -> SubjectRequest:
    """Say that the export was sent, or that an erasure of all that could go is the answer."""

    def changes(request: SubjectRequest) -> dict[str, object]:
        if refusal := why_not_complete(request):
            raise Conflict(refusal, code="not_answered")
        return {"status": SubjectStatus.COMPLETED, "closed_at": clock.now()}

    return _change(request_id, changes, actor)


def _checked_due(received_on: date, due_on: date) -> date:
    if due_on < received_on:
        raise InvalidInput("It can't be due before it was received.", param="due_on")
    return due_on


def _still_open(request_id: UUID, actor: Actor) -> SubjectRequest:
    actor.require(Permission.MANAGE_PEOPLE)
    request = get_subject_request(request_id, actor=actor)
    if request.status != SubjectStatus.OPEN:
        raise Conflict(f"That request is {request.status}.", code="closed")
    return request


def _ready(request_id: UUID, kind: SubjectKind, actor: Actor) -> Scope:
    request = _still_open(request_id, actor)
    if request.kind != kind:
        raise Conflict(f"That is a request for {request.kind}.", code="wrong_kind")
    if not request.identity_check:
        raise Conflict("Check the requester's identity first.", code="identity_unchecked")
    return request.scope


def _change(
    request_id: UUID, changes: Callable[[SubjectRequest], Mapping[str, object]], actor: Actor
) -> SubjectRequest:
    def check() -> SubjectRequestSet:
        request = _still_open(request_id, actor)
        return SubjectRequestSet.of(request, **changes(request))

    decide(actor, check)
    return get_subject_request(request_id, actor=actor)
