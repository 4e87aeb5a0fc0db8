"""The list of one tracked kind."""

from collections.abc import Mapping

from django import forms
from django.db.models import Q
from django.http import QueryDict

from governance.workdirs import list_removals
from lifecycle import clock
from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.kinds import Kind, noun, nouns
from lifecycle.catalog.listing import all_nodes, list_nodes
from lifecycle.catalog.models import NodeQuerySet, State, Status
from lifecycle.tracked.kinds import MODEL_OF
from lifecycle.tracked.models import CommitmentState
from vak_project.console.nodes.finding import Facets, Finder, facet
from vak_project.console.tracked.verbs import VERBS

_OVERDUE = "overdue"
_STAGES = {"unsettled": State.ACTIVE, "settled": State.ARCHIVED}
_STATUSES = [
    ("unsettled", "In use"),
    ("settled", "Under its retention rule"),
    *((one.value, str(one.label)) for one in (Status.HIDDEN, Status.ERASING)),
    ("stored", "All stored"),
]
_TITLES: dict[str, str] = {
    Kind.INBOX_ENTRY: "Inbox",
    Kind.DELIVERY: "Channels & delivery",
    Kind.SENDER: "Channels & delivery",
}


class ItemFacets(Facets):
    state = forms.ChoiceField()
    endpoint = forms.UUIDField(required=False, widget=forms.HiddenInput, label="one endpoint")
    field_order = ("state", "agent", "status")

    def __init__(self, data: QueryDict, actor: Actor, kind: str) -> None:
        super().__init__(data, actor)
        self._model = MODEL_OF[kind]
        states = [*self._model.moves, *[_OVERDUE] * (kind == Kind.COMMITMENT)]
        self.fields["state"] = facet(
            "State", [(one, one.replace("_", "-").capitalize()) for one in states]
        )
        self.fields["status"] = facet("Show", _STATUSES, "Current")
        if not hasattr(self._model, "endpoint"):
            del self.fields["endpoint"]

    def nodes(self, *, searching: bool) -> NodeQuerySet:
        kinds, chosen = [self._model.kind], self.chosen
        if (status := chosen.get("status")) in ("stored", *_STAGES):
            nodes = all_nodes(kinds, actor=self.actor).stored()
            nodes = nodes.filter(state=_STAGES[status]) if status in _STAGES else nodes
        else:
            nodes = list_nodes(kinds, status=Status(status) if status else None, actor=self.actor)
        own: dict[str, object] = {
            name: chosen[name] for name in ("state", "endpoint") if name in chosen
        }
        if own.get("state") == _OVERDUE:
            own = {"state": CommitmentState.OPEN, "due_at__lt": clock.now()}
        relation = self._model._meta.model_name
        return nodes.filter(Q(**{f"{relation}__{name}": value for name, value in own.items()}))


class Items(Finder):
    template = "tracked/list.html"
    # Its route sets this.
    kind: str = Kind.INBOX_ENTRY

    @property
    def title(self) -> str:  # type: ignore[override]
        return _TITLES.get(self.kind, nouns(self.kind).capitalize())

    @property
    def sorts(self) -> Mapping[str, str]:  # type: ignore[override]
        own = {"state": f"{MODEL_OF[self.kind]._meta.model_name}__state"}
        return {**Finder.sorts, **own, "due": "commitment__due_at"}

    def make_facets(self, data: QueryDict) -> ItemFacets:
        return ItemFacets(data, self.actor, self.kind)

    def more(self) -> dict[str, object]:
        has_workdirs = self.kind in (Kind.EXECUTION, Kind.ENVIRONMENT) and self.actor.can(
            Permission.OVERSEE
        )
        removals = list_removals(actor=self.actor) if has_workdirs else []
        return {
            "kind": self.kind,
            "bulk": {
                verb: one.label
                for verb, one in VERBS.get(self.kind, {}).items()
                if any(map(self.actor.can, one.needs))
            },
            "noun": noun(self.kind),
            "removals": [one for one in removals if one.kind == self.kind],
        }
