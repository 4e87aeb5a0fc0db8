"""An endpoint's allowlist: who asks to write to the agent, and what was decided."""

from typing import NamedTuple
from uuid import UUID

from django.db import models

from lifecycle import sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.models import Place
from lifecycle.channels.endpoints import attached, get_endpoint, identity_on
from lifecycle.channels.models import Denial, Endpoint, EndpointState, Sender, SenderState
from lifecycle.errors import Conflict
from lifecycle.journal.decisions import decide
from lifecycle.journal.entries import Applying, Entry
from lifecycle.jsontext import check_text
from lifecycle.keystore.root import TenantKeys
from lifecycle.people.identities import reserve_person
from lifecycle.pieces.bodies import Caller
from lifecycle.pieces.sources import Setting
from lifecycle.pieces.writing import adding_pieces
from lifecycle.runs.claims import agent_of
from lifecycle.tenants.admission import lock_ancestors
from lifecycle.tracked.items import add_item, check_move, find_item, moved

MOST_PENDING = 1000
VERBS = {"allow": SenderState.ALLOWED, "deny": SenderState.DENIED, "revoke": SenderState.REVOKED}


class Verdict(models.TextChoices):
    ALLOWED = "allowed"
    PENDING = "pending"
    DENIED = "denied"
    PAUSED = "paused"


class Admission(NamedTuple):
    verdict: Verdict
    # For the Vak-Person header.
    person: str
    # Whether this asked for a decision. Tell the sender only then.
    is_new: bool = False


class SenderDecided(Entry, tag="sender.decided"):
    endpoint_id: UUID
    space_id: UUID
    agent_id: UUID
    fingerprint: UUID
    state: SenderState

    def apply(self, to: Applying) -> None:
        if self.state == SenderState.ALLOWED:
            Denial.objects.filter(pk=self.fingerprint).delete()
        else:
            place = Place(to.tenant_id, self.space_id, self.agent_id)._asdict()
            Denial(fingerprint=self.fingerprint, endpoint_id=self.endpoint_id, **place).save()
        rows = Sender.objects.filter(
            fingerprint=self.fingerprint, state__in=Sender.moves[self.state]
        )
        for row in rows.select_for_update():
            to.audit(*moved(row, self.state, to.at))


def admit(
    endpoint: str | UUID,
    sender: str,
    name: str | None = None,
    chat: str | None = None,
    *,
    actor: Actor,
) -> Admission:
    """What a connector asks before it hands a message to the agent. A stranger becomes pending."""
    agent_of(actor)
    found = attached(get_endpoint(endpoint, actor=actor))
    caller = _caller(found, sender, name, chat)
    print_ = _fingerprint(found, caller)
    if Denial.objects.filter(pk=print_).exists():
        return Admission(Verdict.DENIED, caller.identity)
    if found.state is EndpointState.PAUSED:
        return Admission(Verdict.PAUSED, caller.identity)
    lock_ancestors(Place(found.tenant_id, found.space_id, found.agent_id), growing=False)
    known = Sender.objects.filter(fingerprint=print_).select_related("node").first()
    if found.is_open or (known and known.state == SenderState.ALLOWED and known.node.is_readable):
        return Admission(Verdict.ALLOWED, caller.identity)
    is_new = known is None and _enter(found, caller, actor, most_pending=MOST_PENDING)[1]
    return Admission(Verdict.PENDING, caller.identity, is_new)


def add_sender(endpoint: str | UUID, sender: str, *, allow: bool, actor: Actor) -> UUID:
    """Allow or deny an identity before it writes. Allowing also lifts a denial that has expired."""
    actor.require(Permission.MANAGE_PEOPLE)
    found = attached(get_endpoint(endpoint, actor=actor))
    row = _enter(found, _caller(found, sender), actor)[0]
    was_in = row.state in (SenderState.ALLOWED, SenderState.REVOKED)
    refused = SenderState.REVOKED if was_in else SenderState.DENIED
    decide_sender(row.node_id, SenderState.ALLOWED if allow else refused, actor=actor)
    return row.node_id


def decide_sender(node_id: UUID, state: SenderState, *, actor: Actor) -> None:
    actor.require(Permission.MANAGE_PEOPLE)

    def check() -> SenderDecided | None:
        row = find_item(Sender, node_id, writing=True, actor=actor)
        check_move(row, state)
        if row.state == state:
            return None
        return SenderDecided(
            row.endpoint_id, row.endpoint.space_id, row.endpoint.agent_id, row.fingerprint, state
        )

    decide(actor, check)


def _caller(
    endpoint: Endpoint, sender: str, name: str | None = None, chat: str | None = None
) -> Caller:
    return Caller(
        identity=identity_on(endpoint, sender),
        name=check_text(name, "name", 500) if name else None,
        chat=check_text(chat, "chat", 500) if chat else None,
    )


def _fingerprint(endpoint: Endpoint, caller: Caller) -> UUID:
    return TenantKeys(endpoint.tenant_id).fingerprint(
        b"sender", endpoint.id.bytes + caller.identity.encode()
    )


@sql.retrying_deadlocks
def _enter(
    endpoint: Endpoint, caller: Caller, actor: Actor, most_pending: int | None = None
) -> tuple[Sender, bool]:
    """It makes no person, whose identity would outlast the entry. Erasing them still reaches it."""
    tenant, print_ = TenantKeys(actor.tenant_id), _fingerprint(endpoint, caller)
    place = Place(endpoint.tenant_id, endpoint.space_id, endpoint.agent_id)
    with adding_pieces(tenant):
        lock_ancestors(place, growing=True)
        Endpoint.objects.select_for_update(no_key=True).get(pk=endpoint.id)
        if known := Sender.objects.filter(fingerprint=print_).first():
            return known, False
        if (
            most_pending
            and endpoint.senders.filter(state=SenderState.PENDING).count() >= most_pending
        ):
            raise Conflict(
                f"{most_pending:,} senders wait for a decision already.", code="too_many"
            )
        setting = Setting(place, reserve_person(tenant, caller.identity), [])
        return add_item(
            Sender(endpoint=endpoint, fingerprint=print_), caller, tenant, setting, actor
        ), True
