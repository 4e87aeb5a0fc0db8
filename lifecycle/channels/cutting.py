"""Revoking endpoints, inside a decision."""

from django.db.models import QuerySet

from lifecycle.audit.events import Cause, Event
from lifecycle.audit.log import Fact
from lifecycle.channels.models import Endpoint
from lifecycle.journal.entries import Applying
from lifecycle.keystore.destruction import Destruction
from lifecycle.keystore.keys import erased_among
from lifecycle.keystore.models import Stone


def fact_about(endpoint: Endpoint, event: Event) -> Fact:
    return Fact(
        event, "endpoint", endpoint.id, space_id=endpoint.space_id, agent_id=endpoint.agent_id
    )


def cut(to: Applying, endpoints: QuerySet[Endpoint]) -> None:
    live = endpoints.filter(revoked_at=None)
    to.audit(*(fact_about(one, Event.ENDPOINT_REVOKED) for one in live))
    live.update(revoked_at=to.at, credential=None)


def destroy_credentials(to: Applying, endpoints: QuerySet[Endpoint]) -> None:
    """So that no backup has them either. A credential is no record, so no hold keeps it."""
    ids = set(endpoints.exclude(revoked_at=None).values_list("id", flat=True))
    for one in ids - erased_among(ids):
        Destruction(to.tenant_id, one, Cause.REQUEST, to.at).of_subjects(Stone.NOTE, [one])
