"""What the demo company's steward and operator did, each step with how many days ago."""

from collections.abc import Mapping
from datetime import timedelta
from uuid import UUID

from erasure import subjects
from erasure.models import IdentityCheck, SubjectKind
from erasure.preview import preview_erasure
from erasure.reach import Target
from erasure.requests import approve_erasure, request_erasure
from governance.exports.building import carry_out
from governance.exports.requests import request_audit_export
from governance.holds import place_hold
from governance.models import HoldKind
from governance.people import link_identity
from governance.quotas import set_quota
from governance.retention.changes import Attach, Change, Save, make_change, preview_change
from governance.retention.labels import find_label, lock_label
from governance.retention.rules import parse_rules
from lifecycle import clock
from lifecycle.access.actor import Actor, Role
from lifecycle.catalog.filters import parse_filter
from lifecycle.catalog.scopes import Scope, parse_scope
from lifecycle.tenants import bindings
from vak_project.demo import scripts as s
from vak_project.demo.cast import History

MATTER = "SAFE-114: Heron fork"
_CARE, _WORKSHOP, _PAYROLL = (s.SPACES[one] for one in (s.SUPPORT, s.WORKSHOP, s.PEOPLE_OPS))
_LABELS = (
    ("Customer chats", _CARE, "A quarter covers returns.", {"delete_after": 90}),
    (
        "Workshop notes",
        _WORKSHOP,
        "Out of the way after a season.",
        {"delete_after": 60, "on_expiry": "archive"},
    ),
    (
        "Staff records",
        _PAYROLL,
        "Personnel decides what becomes part of an employee's file.",
        {"retain_for": 30, "delete_after": 45, "on_expiry": "review"},
    ),
)


def history(owner: Actor, staff: Mapping[Role, Actor]) -> History:
    office = _Office(owner, staff[Role.STEWARD], staff[Role.OPERATOR])
    return [
        (59, office.label_spaces),
        (58, office.set_up_storage),
        (49, office.hold_the_batch),
        (14, office.erase_a_leaver),
        (7, office.link_identities),
        (6, office.miss_a_due_date),
        (2, office.answer_an_access_request),
        (0.5, office.ask_to_erase_a_filter),
        (0.2, lambda: carry_out(request_audit_export(actor=staff[Role.STEWARD]).pk)),
    ]


class _Office:
    def __init__(self, owner: Actor, steward: Actor, operator: Actor) -> None:
        self._owner, self._steward, self._operator = owner, steward, operator

    def label_spaces(self) -> None:
        for name, space, description, rule in _LABELS:
            rules = parse_rules([{"class": "conversation", **rule}])
            label_id = self._change(Save(None, name, description, rules))
            self._change(Attach(self._scope(f"space:{space}"), label_id))
        lock_label(find_label("Staff records", actor=self._owner).id, actor=self._owner)

    def set_up_storage(self) -> None:
        tenant, operator = self._scope(f"tenant:{self._owner.tenant_id}"), self._operator
        set_quota(tenant, soft=800_000_000, hard=1_000_000_000, actor=operator)
        set_quota(self._scope(f"agent:{s.SUPPORT}"), soft=4000, hard=50_000_000, actor=operator)
        folder = bindings.Folder("workshop-pc", "/srv/workshop/planner", "main at 4be91d0")
        bindings.bind(_WORKSHOP, folder, actor=operator)
        bindings.trust(_WORKSHOP, folder.machine, actor=operator)

    def hold_the_batch(self) -> None:
        chosen = parse_filter({"space": _CARE, "words": "Heron"}, actor=self._steward)
        reason = "Other Heron frames may have forks of the same batch."
        place_hold(chosen, reason, kind=HoldKind.INCIDENT, matter=MATTER, actor=self._steward)

    def erase_a_leaver(self) -> None:
        request_id = self._checked(SubjectKind.ERASURE, s.LEAVER, "DSR-0041")
        preview = preview_erasure(self._scope(f"person:{s.LEAVER}"), actor=self._steward)
        made = subjects.answer_with_erasure(request_id, preview.confirm_digest, actor=self._steward)
        approve_erasure(made.id, actor=self._owner)

    def link_identities(self) -> None:
        link_identity(self._scope(f"person:{s.INES}").id, s.INES_ON_TELEGRAM, actor=self._steward)

    def miss_a_due_date(self) -> None:
        received = clock.now().date() - timedelta(days=28)
        subjects.open_request(
            SubjectKind.ACCESS, s.TOMAS, "DSR-0042", received_on=received, actor=self._steward
        )

    def answer_an_access_request(self) -> None:
        request_id = self._checked(SubjectKind.ACCESS, s.INES, "DSR-0043")
        carry_out(subjects.answer_with_export(request_id, actor=self._steward).pk)
        subjects.complete(request_id, actor=self._steward)

    def ask_to_erase_a_filter(self) -> None:
        target = Target(parse_filter({"words": "card"}, actor=self._steward))
        digest = preview_erasure(target, actor=self._steward).confirm_digest
        request_erasure(target, digest, actor=self._steward)

    def _checked(self, kind: SubjectKind, person: str, reference: str) -> UUID:
        request = subjects.open_request(kind, person, reference, actor=self._steward)
        return subjects.check_identity(request.id, IdentityCheck.CONTACT, actor=self._steward).id

    def _change(self, change: Change) -> UUID:
        digest = preview_change(change, actor=self._steward).confirm_digest
        return make_change(change, digest, actor=self._steward)

    def _scope(self, text: str) -> Scope:
        return parse_scope(text, actor=self._owner)
