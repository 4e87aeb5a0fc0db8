from collections.abc import Iterator
from datetime import timedelta

from erasure.models import ErasureRequest, Reason, RequestStatus
from erasure.obstacles import with_keyless
from erasure.selections import reach_of
from erasure.subjects import overdue_requests
from governance.coverage import standing
from governance.models import NoticeKind
from governance.notices import Reminder, not_yet_given
from governance.quotas import measured_quotas
from governance.retention.due import retained
from governance.retention.reviews import waiting
from lifecycle.access.actor import Actor
from lifecycle.audit.events import Cause
from lifecycle.catalog.models import Node
from lifecycle.channels.models import Sender, SenderState
from lifecycle.documents.reading import documents_waiting
from lifecycle.tenants.models import Pressure
from lifecycle.tracked.items import list_items
from reconciler.actions import Action, ActionKind, Observation

_QUOTA_NOTICES = {Pressure.SOFT: NoticeKind.SOFT_QUOTA, Pressure.HARD: NoticeKind.HARD_QUOTA}


def plan_notices(seen: Observation) -> list[Action]:
    return [
        Action(ActionKind.NOTIFY, "notice", reminder.subject_id, reminder.kind.label)
        for reminder in due_reminders(seen)
    ]


def due_reminders(seen: Observation) -> list[Reminder]:
    """What stays true is mentioned again each week, or each day if someone is kept waiting."""
    tenant_id, week = seen.tenant.id, f"{seen.now:%G-%V}"
    reminders = [
        Reminder(NoticeKind.REQUEST_OVERDUE, request.id, f"{request.due_on} {week}")
        for request in overdue_requests(tenant_id)
    ]
    reminders += [
        Reminder(_QUOTA_NOTICES[quota.pressure], quota.scope_id, f"{quota.pk} {week}")
        for quota in measured_quotas(tenant_id)
        if quota.pressure is not Pressure.NONE
    ]
    if waiting(tenant_id).exists():
        reminders.append(Reminder(NoticeKind.REVIEWS_WAITING, tenant_id, week))
    if any(documents_waiting(tenant_id).values()):
        reminders.append(Reminder(NoticeKind.DOCUMENTS_WAITING, tenant_id, week))
    if list_items(Sender, SenderState.PENDING, actor=Actor.system(tenant_id)).exists():
        reminders.append(Reminder(NoticeKind.SENDERS_WAITING, tenant_id, f"{seen.now:%F}"))
    return [*not_yet_given(reminders), *_unblocked(seen)]


def _unblocked(seen: Observation) -> Iterator[Reminder]:
    blocked = ErasureRequest.objects.filter(
        tenant_id=seen.tenant.id,
        status=RequestStatus.BLOCKED,
        cause=Cause.REQUEST,
        reason__in=(Reason.HOLD, Reason.RETENTION),
        unblocked=False,
    )
    # A shortened label can end a minimum keep before its date, so then look at each one again.
    shortened = seen.tenant.shortened_until
    recheck = shortened is not None and seen.now < shortened + timedelta(days=1)
    if requests := list(blocked if recheck else blocked.exclude(retained_until__gt=seen.now)):
        holds = {str(one) for one in standing(seen.tenant.id).values_list("id", flat=True)}
        for request in requests:
            if holds.isdisjoint(request.hold_ids) and not _is_retained(request, seen):
                yield Reminder(NoticeKind.UNBLOCKED, request.id)


def _is_retained(request: ErasureRequest, seen: Observation) -> bool:
    if request.retained_until is None or request.retained_until <= seen.now:
        return False
    nodes = Node.objects.filter(
        id__among=with_keyless(reach_of(request)[0].touched, request.closes)
    )
    return retained(nodes).exists()
