"""Publishing an approved version at a secret link, and taking that back."""

import secrets
from uuid import UUID

from lifecycle.access.actor import Actor
from lifecycle.access.tokens import hash_secret
from lifecycle.artifacts.models import Artifact, Share
from lifecycle.artifacts.reading import Version, Work, get_artifact
from lifecycle.artifacts.shares import controlled
from lifecycle.audit.events import Event
from lifecycle.audit.log import Fact
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.models import PieceStatus
from lifecycle.errors import Conflict, NotFound
from lifecycle.journal.decisions import decide, stay_current
from lifecycle.journal.entries import Applying, Entry
from lifecycle.keystore.keys import Source
from lifecycle.keystore.root import TenantKeys
from lifecycle.pieces.bodies import Draft
from lifecycle.pieces.opening import open_by_key
from lifecycle.tenants.models import TenantState


class Published(Entry, tag="artifact.published"):
    piece: Source
    number: int
    link_digest: bytes

    def apply(self, to: Applying) -> None:
        artifact = Artifact.objects.filter(pk=self.piece.node_id)
        artifact.update(published_key_id=self.piece.key_id, link_digest=self.link_digest)
        to.audit(Fact(Event.PUBLISHED, Kind.ARTIFACT, self.piece.node_id, amount=self.number))


class Unpublished(Entry, tag="artifact.unpublished"):
    node_id: UUID

    def apply(self, to: Applying) -> None:
        Artifact.objects.filter(pk=self.node_id).update(published_key_id=None, link_digest=None)
        Share.objects.filter(content_object_id=self.node_id).delete()
        to.audit(Fact(Event.UNPUBLISHED, Kind.ARTIFACT, self.node_id))


def approved_version(work: Work, number: int | None) -> Version:
    """The one with this number, or else the newest that passed review."""
    version = work.approved if number is None else work.version(number)
    if version is None or version.status != PieceStatus.VERIFIED:
        raise Conflict(
            "Only an approved version can leave Vak. Review it first.", code="not_approved"
        )
    return version


def publish(node_id: UUID, number: int | None = None, *, actor: Actor) -> str:
    """Give the secret of its link, which can't be shown again. Any earlier link stops working."""
    secret = secrets.token_urlsafe(32)

    def check() -> Published:
        controlled(node_id, actor, widening=True)
        version = approved_version(get_artifact(node_id, writing=True, actor=actor), number)
        return Published(Source(node_id, version.key.id), version.number, hash_secret(secret))

    decide(actor, check)
    return secret


def unpublish(node_id: UUID, *, actor: Actor) -> None:
    """Revoke its link and its own shares. What was downloaded is beyond reach."""
    decide(actor, lambda: Unpublished(controlled(node_id, actor).id))


def published_version(secret: str) -> Version:
    """For anyone who has the link, while the tenant is active and the version isn't hidden."""
    link = Artifact.objects.filter(
        link_digest=hash_secret(secret), tenant__state=TenantState.ACTIVE
    )
    for tenant_id in link.values_list("tenant_id", flat=True):
        stay_current(tenant_id)
        key_ids = [one.published_key_id for one in link.all() if one.published_key_id]
        for version in open_by_key(TenantKeys(tenant_id), key_ids, Draft) if key_ids else ():
            return version
    raise NotFound("Nothing is published at this link.")
