"""Explaining a link to something that the audit log knows of, and that is no longer kept."""

from uuid import UUID

from django.db.models import Q
from django.http import HttpRequest

from lifecycle.access.actor import Actor, Permission
from lifecycle.audit.log import records
from lifecycle.audit.models import AuditRecord
from lifecycle.catalog.kinds import CONTENT, KEYLESS
from lifecycle.catalog.models import Node
from lifecycle.errors import Gone
from lifecycle.keystore.keys import refuse_if_erased
from lifecycle.runs.models import Run

# Each has a page whose route is named after it.
_KINDS = (
    *CONTENT,
    *("agent", "space", "person", "run", "schedule", "endpoint", "incident", "webhook"),
    *("hold", "label", "erasure", "export", "subject_request"),
)
# These appear in some records only as the cause.
_CAUSES = ("hold", "label", "erasure", "export")
_SHOWN = 10


def last_records(request: HttpRequest, actor: Actor) -> list[AuditRecord]:
    """Of what a page that found nothing is about. Empty if the actor's tenant never had it."""
    found = request.resolver_match
    if not (found and found.namespace == "admin" and found.url_name in _KINDS):
        return []
    if not actor.can(Permission.OVERSEE):
        return []
    kind, (subject_id,) = found.url_name, found.kwargs.values()
    if kind in CONTENT and Node.objects.filter(pk=subject_id).exists():
        return []  # It is a version that is missing, or it is of another kind.
    about = Q(subject_id=subject_id, subject_kind=kind)
    return list(
        records(actor=actor).filter(about | Q(cause_id=subject_id) if kind in _CAUSES else about)[
            :_SHOWN
        ]
    )


def erasure_behind(record: AuditRecord) -> Gone | None:
    """Its own, or that of the agent or the conversation that it went with."""
    run = Run.objects.filter(pk=record.subject_id).values_list("conversation_id", flat=True)
    # An endpoint's own tombstone is that of its credential, which names no request.
    own = None if record.subject_kind in KEYLESS else record.subject_id
    ids: list[UUID | None] = [own, *run, record.agent_id]
    try:
        for one in filter(None, ids):
            refuse_if_erased([one])
    except Gone as gone:
        return gone
    return None
