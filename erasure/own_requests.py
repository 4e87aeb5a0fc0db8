"""A member or a guest asks for all of their data to be erased. A steward then answers it."""

from django.db.models import QuerySet

from erasure.models import IdentityCheck, SubjectKind, SubjectRequest, SubjectStatus
from erasure.subjects import SubjectRequestSet, a_month_after
from governance.models import NoticeKind
from governance.notices import Reminder, notify
from governance.own import own_nodes, person_of
from lifecycle import clock
from lifecycle.access.actor import Actor
from lifecycle.errors import Conflict
from lifecycle.ids import new_id
from lifecycle.journal.decisions import decide
from lifecycle.keystore.notes import seal_note


def own_requests(*, actor: Actor) -> QuerySet[SubjectRequest]:
    """Newest first. An agent's link shows only what was asked through such a link."""
    found = SubjectRequest.objects.filter(
        person_id__among=person_of(actor).ids(), kind=SubjectKind.ERASURE
    )
    found = found.filter(asked_within=actor.within) if actor.within else found
    return found.order_by("-created_at")


def ask_to_be_erased(*, actor: Actor) -> SubjectRequest:
    """Asking again gives the open one. Signing in proves who asks, and a link doesn't."""
    person, request_id = person_of(actor), new_id()
    waiting = own_requests(actor=actor).filter(status=SubjectStatus.OPEN)

    def check() -> SubjectRequestSet | None:
        if waiting.exists():
            return None
        if not own_nodes(actor=actor).exists() and not actor.login_id:
            raise Conflict("Nothing is kept about you.", code="nothing_to_erase")
        how = "while signed in" if actor.login_id else "through a guest's link"
        sealed, now = (
            seal_note(actor.tenant_id, request_id, "reference", f"Asked {how}"),
            clock.now(),
        )
        today = now.date()
        made = SubjectRequestSet(
            request_id,
            SubjectKind.ERASURE,
            SubjectStatus.OPEN,
            person.id,
            sealed,
            today,
            a_month_after(today),
            now,
        )
        made.asked_within = actor.within
        if actor.login_id:
            made.identity_check, made.checked_by, made.checked_at = (
                IdentityCheck.SIGNED_IN,
                actor.login_id,
                now,
            )
        notify(actor.tenant_id, Reminder(NoticeKind.REQUEST_MADE, request_id), now)
        return made

    decide(actor, check)
    return waiting[0]
