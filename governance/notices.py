"""Notices: reminders for whichever users can act on them."""

from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import QuerySet

from governance.models import Notice, NoticeKind
from lifecycle import clock
from lifecycle.access.actor import Actor, Permission, Role, roles_that_can
from lifecycle.errors import NotFound
from lifecycle.ids import new_id

_AUDIENCE = {
    NoticeKind.APPROVAL_NEEDED: Permission.APPROVE_ERASURE,
    NoticeKind.UNBLOCKED: Permission.APPROVE_ERASURE,
    NoticeKind.REQUEST_MADE: Permission.MANAGE_PEOPLE,
    NoticeKind.REQUEST_OVERDUE: Permission.MANAGE_PEOPLE,
    NoticeKind.REVIEWS_WAITING: Permission.MANAGE_RETENTION,
    NoticeKind.DOCUMENTS_WAITING: Permission.REVIEW_CONTENT,
    NoticeKind.RECONCILER_PAUSED: Permission.APPROVE_ERASURE,
    NoticeKind.CANDIDATE_EXPIRED: Permission.REVIEW_CONTENT,
    NoticeKind.SENDERS_WAITING: Permission.MANAGE_PEOPLE,
    NoticeKind.INCIDENT: Permission.OPERATE,
    NoticeKind.SOFT_QUOTA: Permission.MANAGE_QUOTAS,
    NoticeKind.HARD_QUOTA: Permission.MANAGE_QUOTAS,
    NoticeKind.WEBHOOK_FAILING: Permission.MANAGE_TENANT,
}


class Reminder(NamedTuple):
    """It is given once for each occasion."""

    kind: NoticeKind
    subject_id: UUID
    occasion: str = ""


def roles_told_of(kind: NoticeKind) -> list[Role]:
    return roles_that_can(_AUDIENCE[kind])


def notify(tenant_id: UUID, reminder: Reminder, at: datetime) -> None:
    """It takes the place of any earlier one about the same thing."""
    earlier = Notice.objects.filter(kind=reminder.kind, subject_id=reminder.subject_id)
    earlier.filter(acked_at=None).exclude(occasion=reminder.occasion).update(acked_at=at)
    notice = Notice(id=new_id(), tenant_id=tenant_id, created_at=at, **reminder._asdict())
    Notice.objects.bulk_create([notice], ignore_conflicts=True)


def withdraw(kind: NoticeKind, subject_id: UUID, at: datetime) -> None:
    """Mark as read what no longer needs anyone."""
    Notice.objects.filter(kind=kind, subject_id=subject_id, acked_at=None).update(acked_at=at)


def not_yet_given(reminders: list[Reminder]) -> list[Reminder]:
    earlier = Notice.objects.filter(subject_id__in=[one.subject_id for one in reminders])
    given = set(earlier.values_list(*Reminder._fields))
    return [one for one in reminders if one not in given]


def list_notices(*, actor: Actor) -> QuerySet[Notice]:
    """Those for the actor's role, newest first."""
    actor.require(Permission.OVERSEE)
    kinds = [kind for kind, permission in _AUDIENCE.items() if actor.can(permission)]
    notices = Notice.objects.filter(tenant_id=actor.tenant_id, kind__in=kinds)
    return notices.order_by("-created_at", "-id")


def acknowledge(notice_id: UUID, *, actor: Actor) -> Notice:
    """Mark it as read, for everyone who got it."""
    notice = list_notices(actor=actor).filter(pk=notice_id)
    notice.filter(acked_at=None).update(acked_at=clock.now(), acked_by=actor.id)
    if found := notice.first():
        return found
    raise NotFound("No notice has that id.")
