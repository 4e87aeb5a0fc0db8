"""The demo company's files, artifacts and checkpoints."""

from uuid import UUID

from lifecycle.access.actor import Role
from lifecycle.artifacts.publishing import publish
from lifecycle.artifacts.shares import set_inheritance, set_share
from lifecycle.artifacts.writing import (
    Submission,
    add_comment,
    add_version,
    create_artifact,
    review,
)
from lifecycle.catalog.scopes import Scope, ScopeKind, parse_scope
from lifecycle.checkpoints.captures import capture
from lifecycle.objects.uploads import upload
from lifecycle.pieces.sources import Origin
from vak_project.demo import scripts as s
from vak_project.demo.cast import Cast, History

_RETURNS = """\
Returns and replacements at Larkspur Cycles

Send back anything unused within 30 days, with the label that we email you.
We refund you within five days of its arrival.
A part that fails under warranty is replaced free, and we pay the postage both ways.
"""
_HOURS = """\
# Winter opening hours

| Day | Open |
|---|---|
| Monday to Friday | 9:00 to 17:00 |
| Saturday | 10:00 to {} |
| Sunday | Closed |
"""
_ORDER = "part,quantity,unit_eur\nsintered pads,40,11.50\n"
_STOCK = "part,in_stock,on_order\nsintered pads,6,{}\nrotors,3,{}\nchains,14,0\n"
_ROTA = "day,mechanics\nThursday,3\nFriday,3\nSaturday,2\n"
_LETTER = """\
# Your pannier rack

Dear Ines,

We're sorry that the rack doesn't clear your mudguards. Your refund of €49 follows its return.
"""
_HOLIDAY_PLAN = "# Holiday plan\n\n- Three days in spring\n- Five carried into next year\n"


def history(cast: Cast) -> History:
    shelf = _Shelf(cast)
    return [
        (s.FORK.days_ago, shelf.keep_the_inspection),
        (37, shelf.publish_the_hours),
        (s.HOLIDAY.days_ago, shelf.plan_a_holiday),
        (s.BATTERY.days_ago, lambda: shelf.attach(s.BATTERY, "returns.txt", _RETURNS)),
        (s.REFUND.days_ago, shelf.answer_the_refund),
        (s.BRAKE_PADS.days_ago, shelf.order_parts),
        (s.BRAKE_PADS.days_ago, shelf.capture_the_planner),
    ]


class _Shelf:
    def __init__(self, cast: Cast) -> None:
        self._cast, self._steward = cast, cast.staff[Role.STEWARD]
        self._planner = cast.agents[s.WORKSHOP]

    def attach(self, script: s.Script, name: str, text: str, *, temporary: bool = False) -> UUID:
        return upload(
            [text.encode()],
            name,
            Origin(script.turns[0].person),
            conversation_id=self._cast.id_of(script),
            temporary=temporary,
            actor=self._cast.agents[script.agent],
        )

    def keep_the_inspection(self) -> None:
        found = "Order LC-88213, batch F-0931.\nA 14 mm crack runs below the crown, on the left.\n"
        self.attach(s.FORK, "fork-inspection.txt", found)

    def publish_the_hours(self) -> None:
        first = Submission(_HOURS.format("14:00"), None, "site/hours.md", "Winter hours", "page")
        node_id = self._make(first, s.JONAS, s.WINTER_HOURS)
        add_comment(node_id, "We agreed on four o'clock for Saturdays.", actor=self._steward)
        review(node_id, 1, "reject", "Saturday is wrong.", actor=self._steward)
        second = Submission(_HOURS.format("16:00"), note="Saturday closes at four.")
        add_version(node_id, second, Origin(), actor=self._planner)
        review(node_id, 2, "submit", actor=self._planner)
        review(node_id, 2, "approve", actor=self._steward)
        publish(node_id, actor=self._steward)
        workshop = parse_scope(f"space:{s.SPACES[s.WORKSHOP]}", actor=self._steward)
        set_share(workshop, s.MEMBER, "commenter", actor=self._steward)

    def plan_a_holiday(self) -> None:
        plan = Submission(_HOLIDAY_PLAN, None, "plans/holiday.md", "Holiday plan", "plan")
        self._make(plan, s.MEMBER, s.HOLIDAY)

    def answer_the_refund(self) -> None:
        self.attach(s.REFUND, "returns.txt", _RETURNS)
        letter = Submission(_LETTER, None, "letters/LC-90502.md", "Refund letter", "letter")
        node_id = self._make(letter, s.INES, s.REFUND, s.PARCEL)
        review(node_id, 1, "approve", actor=self._steward)
        set_share(Scope(ScopeKind.ARTIFACT, node_id), s.MEMBER, "viewer", actor=self._steward)

    def order_parts(self) -> None:
        order = Submission(_ORDER, None, "orders/PO-3318.csv", "Parts order PO-3318", "table")
        node_id = self._make(order, s.JONAS, s.BRAKE_PADS)
        add_comment(node_id, "The ten rotors are missing.", actor=self._cast.staff[Role.MEMBER])
        with_rotors = Submission(_ORDER + "rotors,10,24.00\n", note="Added the rotors.")
        add_version(node_id, with_rotors, Origin(), actor=self._planner)
        review(node_id, 2, "submit", actor=self._planner)
        terms = "supplier,discount\nVelo Parts,18%\nNorthern Spokes,12%\n"
        prices = Submission(terms, None, "orders/discounts.csv", "Supplier discounts", "table")
        set_inheritance(
            self._make(prices, s.JONAS, s.BRAKE_PADS), inherits=False, actor=self._steward
        )

    def capture_the_planner(self) -> None:
        base_id = None
        for label, changed in (
            ("Before the order", {"stock.csv": _STOCK.format(0, 0), "rota.csv": _ROTA}),
            ("Pads and rotors ordered", {"stock.csv": _STOCK.format(40, 10)}),
        ):
            base_id = capture(
                self._cast.id_of(s.BRAKE_PADS),
                {p: self.attach(s.BRAKE_PADS, p, t, temporary=True) for p, t in changed.items()},
                base_id=base_id,
                label=label,
                person=s.JONAS,
                actor=self._planner,
            )

    def _make(self, submission: Submission, person: str, *sources: s.Script) -> UUID:
        origin, agent = self._cast.origin(person, *sources), self._cast.agents[sources[0].agent]
        return create_artifact(submission, origin, actor=agent)
