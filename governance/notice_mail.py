"""Mailing each notice, once, to each user whose role gets it. A mail has its kind and a link."""

import logging
import time
from datetime import timedelta

from django.db.models import QuerySet

from governance.models import Notice, NoticeKind
from governance.notices import roles_told_of
from lifecycle import clock, mail
from lifecycle.access.models import Membership, NoticeMail
from lifecycle.journal.decisions import stay_current
from lifecycle.tenants.directory import live_tenants

# After this a notice is left to the console.
GIVE_UP_AFTER = timedelta(days=1)
_RUN_SECONDS = 30

logger = logging.getLogger(__name__)


def worth_mailing() -> QuerySet[Notice]:
    return Notice.objects.filter(
        tenant__in=live_tenants().filter(is_demo=False),
        created_at__gt=clock.now() - GIVE_UP_AFTER,
        acked_at=None,
    )


def mail_notices() -> None:
    """One process at a time. It stops early if the server is down, and the next run goes on."""
    give_up = time.monotonic() + _RUN_SECONDS
    for tenant_id in set(worth_mailing().values_list("tenant_id", flat=True)):
        stay_current(tenant_id)
    for notice in worth_mailing().order_by("created_at"):
        for user in _yet_to_get(notice):
            if time.monotonic() > give_up or not _try(notice, user):
                return


def _yet_to_get(notice: Notice) -> QuerySet[Membership]:
    tried = NoticeMail.objects.filter(notice_id=notice.id)
    not_due = tried.exclude(retry_at__lte=clock.now()).values("membership_id")
    users = Membership.objects.filter(
        tenant_id=notice.tenant_id,
        role__in=roles_told_of(NoticeKind(notice.kind)),
        login__wants_mail=True,
    )
    return users.exclude(pk__in=not_due).select_related("login").order_by("created_at")


def _try(notice: Notice, user: Membership) -> bool:
    """Gives whether the server is worth another mail."""
    record, _ = NoticeMail.objects.get_or_create(
        notice_id=notice.id,
        membership=user,
        defaults={
            "tenant_id": notice.tenant_id,
            "retry_at": clock.now(),
            "expire_date": notice.created_at + 2 * GIVE_UP_AFTER,
        },
    )
    row, kind = NoticeMail.objects.filter(pk=record.pk), NoticeKind(notice.kind).label
    text = f"{kind}.\n\nYou can turn these mails off under Your account. The notice is at:"
    try:
        mail.send(
            user.login.email, f"Vak: {kind}", text, f"/admin/account/notices/{user.tenant_id}/"
        )
    except mail.NotSent as error:
        logger.warning("Notice %s wasn't mailed. %s", notice.id, error)
        wait = mail.wait_after(record.failures)
        row.update(failures=record.failures + 1, retry_at=clock.now() + wait)
        return isinstance(error, mail.Refused)
    row.update(retry_at=None)
    return True
