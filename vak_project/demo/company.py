"""Building the demo tenant. The clock is set back for each step, so that it has a history."""

from datetime import timedelta
from functools import partial
from itertools import groupby

from erasure.preview import preview_erasure
from erasure.requests import request_erasure
from governance.holds import place_hold
from lifecycle import clock, sql
from lifecycle.access.actor import Actor, Role, Via
from lifecycle.access.logins import add_user
from lifecycle.access.models import Membership
from lifecycle.catalog.scopes import Scope, ScopeKind
from lifecycle.catalog.states import archive, trash
from lifecycle.conversations.writing import append_items, create_conversation
from lifecycle.keystore.rotation import start_rotation
from lifecycle.tenants.directory import create_tenant, provide_agent
from reconciler.controls import tick_until_settled
from reconciler.integrity import SAMPLE, verify_integrity
from reconciler.rechecks import verify_again
from vak_project.demo import (
    channels,
    governance,
    imported,
    library,
    memories,
    runs,
    scripts,
    threads,
    usage,
)
from vak_project.demo.cast import Cast, History
from vak_project.demo.scripts import Script

NAME = "Larkspur Cycles (demo)"
_OWNER = "maren.holt@larkspur.example"
_STAFF = {
    Role.STEWARD: "adaeze.obi@larkspur.example",
    Role.OPERATOR: "felix.marsh@larkspur.example",
    Role.MEMBER: scripts.MEMBER,
    Role.AUDITOR: "ruth.lindqvist@larkspur.example",
}


def provide_demo() -> Membership:
    """Give the demo tenant's owner, building the tenant the first time."""
    owners = Membership.objects.filter(tenant__is_demo=True, role=Role.OWNER)
    return owners.order_by("created_at").first() or _Company().live()


class _Company:
    def __init__(self) -> None:
        with clock.shifted(-timedelta(days=60)):
            self._founder = create_tenant(NAME, _OWNER, via=Via.CLI, is_demo=True)
            self._owner = self._founder.actor(Via.CLI)
            self._staff = {
                role: add_user(email, role, actor=self._owner).actor(Via.CLI)
                for role, email in _STAFF.items()
            }
            agents = {name: self._agent(name, space) for name, space in scripts.SPACES.items()}
        self._cast = Cast(self._staff, agents, {})

    def live(self) -> Membership:
        s, steward, auditor = scripts, self._staff[Role.STEWARD], self._staff[Role.AUDITOR]
        hold_reason = "Injury claim SAFE-114. Keep everything until counsel says otherwise."
        history: History = [
            *((script.days_ago, partial(self._talk, script)) for script in s.ALL),
            *memories.history(self._cast),
            *library.history(self._cast),
            *usage.history(self._cast, self._staff[Role.OPERATOR]),
            *channels.history(self._cast),
            *threads.history(self._cast),
            *imported.history(self._owner),
            *runs.history(self._cast, self._owner, self._staff[Role.OPERATOR]),
            *governance.history(self._owner, self._staff),
            (
                50,
                lambda: place_hold(
                    self._scope(s.FORK), hold_reason, matter=governance.MATTER, actor=steward
                ),
            ),
            (46, lambda: trash(self._scope(s.OLD_DRAFT).id, actor=steward)),
            (30, lambda: archive(self._scope(s.WINTER_HOURS).id, actor=steward)),
            (20, lambda: self._erase(s.CLOSED_ACCOUNT, steward)),
            (18, lambda: self._erase(s.FORK, steward)),
            (15.9, lambda: None),  # The old draft's trash window has ended.
            (15.8, lambda: None),
            (5, lambda: trash(self._scope(s.WRONG_CHAT).id, actor=steward)),
            (10, lambda: self._erase(s.SHIFT, steward)),
            (3, lambda: trash(self._scope(s.LUNCH).id, actor=self._staff[Role.MEMBER])),
            (5, lambda: start_rotation(actor=self._owner)),
            (2, lambda: verify_integrity(SAMPLE, actor=self._staff[Role.OPERATOR])),
            (2, lambda: verify_again(self._cast.id_of(s.CLOSED_ACCOUNT), actor=auditor)),
            (1, lambda: self._erase(s.SICK_NOTE, self._staff[Role.MEMBER])),
            (0, lambda: verify_integrity(actor=self._staff[Role.OPERATOR])),
        ]
        history.sort(key=lambda event: -event[0])
        # Keep a running worker, whose clock is the real one, from ticking in the middle of this.
        with sql.locked(sql.Lock.TICK, self._owner.tenant_id):
            for days_ago, events in groupby(history, lambda event: event[0]):
                with clock.shifted(-timedelta(days=days_ago)):
                    for _, step in events:
                        step()
                    tick_until_settled(actor=self._owner)
        return self._founder

    def _agent(self, name: str, space: str) -> Actor:
        agent_id = provide_agent(name, space, actor=self._owner).id
        return Actor(self._owner.tenant_id, Role.AGENT, Via.CLI, agent_id=agent_id)

    def _talk(self, script: Script) -> None:
        agent = self._cast.agents[script.agent]
        first, *later = script.turns
        node_id = self._cast.conversations[script.title] = create_conversation(
            first.items, {"title": script.title}, person=first.person, actor=agent
        )
        for turn in later:
            append_items(node_id, turn.items, person=turn.person, actor=agent)

    def _scope(self, script: Script) -> Scope:
        return Scope(ScopeKind.CONVERSATION, self._cast.id_of(script))

    def _erase(self, script: Script, actor: Actor) -> None:
        scope = self._scope(script)
        request_erasure(scope, preview_erasure(scope, actor=actor).confirm_digest, actor=actor)
