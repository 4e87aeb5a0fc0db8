"""What a change of state would do, shown before it is made."""

from typing import NamedTuple

from lifecycle.access.actor import Actor
from lifecycle.access.models import Token
from lifecycle.catalog.kinds import CONTENT, Kind
from lifecycle.catalog.listing import totals
from lifecycle.catalog.scopes import Scope, ScopeKind
from lifecycle.channels.models import Endpoint
from lifecycle.phrases import counted
from lifecycle.runs.models import Schedule
from lifecycle.tenants.models import Agent, Binding, Space, Tenant
from lifecycle.tenants.states import Ancestor, check_move, kind_of

_KEPT = "Nothing is deleted. {kept} stay readable"
_REFUSED = "Writes are refused, with the code {kind}_{state}."
_EXPIRING = f"{_KEPT}, and labels go on counting from each one's last activity."
_SKIPPING = "{schedules} will record each slot as skipped, and "
_EFFECTS = {
    "active": ["Writes are taken again."],
    "suspended": [_REFUSED, f"{_KEPT}. Nothing expires meanwhile, but approved erasures go on."],
    "paused": [_REFUSED, f"{_KEPT}.", _SKIPPING + '{endpoints} will answer "paused".'],
    "archived": [_REFUSED, _EXPIRING, _SKIPPING + "{endpoints} will be detached."],
    "detached": ["{bindings} will be removed. No folder is touched.", f"{_KEPT} and writable."],
    "revoked": [
        "{tokens} will stop working at once, for reading too. This can't be undone.",
        "{endpoints} will be cut, with any credential destroyed and unsent messages dead-lettered.",
        f"{_KEPT} for stewards and members, under their labels.",
    ],
}


class Effects(NamedTuple):
    kind: str
    name: str
    from_state: str
    to_state: str
    conversations: int
    bytes: int
    # Working agent tokens under it.
    tokens: int
    bindings: int
    lines: list[str]


def effects_of(ancestor: Ancestor, state: str, *, actor: Actor) -> Effects:
    changes, kind = check_move(ancestor, state, actor=actor), kind_of(ancestor)
    rows = totals(actor.tenant_id, Scope(ScopeKind(kind), ancestor.id))
    chats = sum(row.nodes for row in rows if row.kind == Kind.CONVERSATION)
    holder = {Tenant: "agent__tenant", Space: "agent__space", Agent: "agent"}[type(ancestor)]
    tokens = Token.objects.filter(revoked_at=None, **{holder: ancestor}).count()
    bindings = Binding.objects.filter(space_id=ancestor.id).count()
    endpoints = Endpoint.objects.filter(revoked_at=None, **{kind: ancestor}).count()
    schedules = Schedule.objects.filter(next_slot__isnull=False, **{kind: ancestor}).count()
    words = {
        "endpoints": counted(endpoints, "endpoint"),
        "schedules": counted(schedules, "schedule"),
        "kind": kind,
        "state": state,
        "kept": f"Its conversations ({chats:,}), memories and files",
        "tokens": counted(tokens, "API token"),
        "bindings": counted(bindings, "machine binding"),
    }
    lines = [line.format(**words) for line in _EFFECTS[state]] if changes else ["Nothing changes."]
    return Effects(
        kind,
        ancestor.name,
        ancestor.state,
        state,
        chats,
        sum(row.bytes for row in rows if row.kind in CONTENT),
        tokens,
        bindings,
        lines,
    )
