"""Feedback on what was recalled."""

from uuid import UUID

from django.db import transaction
from django.db.models import F

from lifecycle.access.actor import Actor, Permission
from lifecycle.audit import log
from lifecycle.catalog.models import Piece
from lifecycle.documents.choices import Action, choices_of
from lifecycle.documents.reading import Version, get_document
from lifecycle.documents.screening import Screen
from lifecycle.errors import Conflict
from lifecycle.jsontext import check_text
from lifecycle.keystore.keys import Source
from lifecycle.pieces.models import Happened
from lifecycle.pieces.writing import lock_node, seal_detail, step
from lifecycle.tenants.admission import lock_ancestors


def give_feedback(
    node_id: UUID, *, helpful: bool, note: str | None = None, actor: Actor
) -> Version:
    """Votes are for the current version, and raise or lower it a little in later recalls."""
    actor.require(Permission.WRITE_CONTENT)
    note = None if note is None else check_text(note, "note", 2000)
    choices = choices_of(actor.tenant_id).items()
    # A note has no quarantine, so what would go there is redacted.
    screen = Screen(
        {k: v if v == Action.ALLOW else Action.REDACT for k, v in choices}, instructions=True
    )
    version = get_document(node_id, writing=True, actor=actor).shown
    if not version.is_showing:
        raise Conflict("Only an active document takes feedback.", code="not_active")
    own, vote = Source(node_id, version.key.id), 1 if helpful else -1
    detail = seal_detail(version.key, {"helpful": helpful, "note": screen.cleaned(note)})
    with transaction.atomic():
        lock_ancestors(version.place, growing=False)
        lock_node(node_id, actor)
        if not Piece.objects.filter(pk=own.key_id, hidden=False).update(votes=F("votes") + vote):
            raise Conflict("Only an active document takes feedback.", code="not_active")
        by = log.Trace.of(actor)
        step(actor.tenant_id, own, Happened.FEEDBACK, version.status, by, detail=detail).save()
    version.votes += vote
    return version
