"""Choosing what an act is for: a scope, or whatever matches a filter."""

from collections.abc import Collection
from typing import Any

from django import forms

from lifecycle.access.actor import Actor
from lifecycle.catalog.filters import FIELDS, Filter, parse_filter
from lifecycle.catalog.models import State
from lifecycle.catalog.scopes import Scope, ScopeKind, any_node_scope, parse_scope
from lifecycle.ids import parse_id
from lifecycle.tenants.directory import list_agents, list_spaces
from vak_project.console.fields import date_field, identity_field, private_input, words_field
from vak_project.console.pages import Page, errors_on

FILTER = "filter"
_STATES = [
    ("", "Any, the trash too"),
    (State.ACTIVE, "Current"),
    (State.ARCHIVED, "Archived"),
    (State.TRASHED, "In the trash"),
]


def scope_in_address(page: Page) -> Scope | None:
    text = page.request.GET.get("scope")
    return None if text is None else parse_scope(text, actor=page.actor)


class Picker(forms.Form):
    """Its cleaned data has the choice under `target`. A subclass adds what else it asks."""

    covers = forms.ChoiceField(label="What it covers")
    conversation = forms.CharField(
        label="Its id",
        help_text="It is on its Lifecycle tab.",
        required=False,
        widget=private_input("conv_…, mem_…, art_…"),
    )
    person = identity_field("Person", required=False)
    words = words_field(
        help_text="It must have them all. The trash and retracted messages count too.",
        required=False,
    )
    agent = forms.ChoiceField(required=False)
    space = forms.ChoiceField(required=False)
    since = date_field("In use on or after", required=False, help_text="Days begin at 00:00 UTC.")
    until = date_field("Started before", required=False)
    idle_since = date_field("Last used before", required=False)
    state = forms.ChoiceField(label="Status", choices=_STATES, required=False)

    def __init__(
        self,
        *,
        actor: Actor,
        kinds: Collection[str] = ScopeKind.values,
        filter_fields: Collection[str] = (),
        fixed: Scope | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.actor, self._fixed = actor, fixed
        # The choices that each further field goes with.
        self._goes_with = {
            name: [name] * (name in kinds and name in ("conversation", "person"))
            + [FILTER] * (name in filter_fields)
            for name in ("conversation", *FIELDS)
        }
        for name, choices in self._goes_with.items():
            self.show_only_for(name, choices)
        if fixed:
            del self.fields["covers"]
        else:
            self._offer([*kinds, *[FILTER] * bool(filter_fields)])

    def show_only_for(self, name: str, choices: list[str]) -> None:
        if choices and not self._fixed:
            self.fields[name].widget.attrs["data-goes-with"] = " ".join(choices)
        else:
            del self.fields[name]

    def clean(self) -> None:
        given = self.cleaned_data
        given["target"], covers = self._fixed, given.get("covers")
        if not covers:
            return
        typed = {name: str(given[name]) for name in self._goes_with if given.get(name)}
        for name in typed:
            if covers not in self._goes_with[name]:
                self.add_error(name, "This doesn't go with what you chose. Clear it.")
        if covers in self.fields and not typed:
            self.add_error(covers, "Say which one.")
        if covers == FILTER and not typed:
            self.add_error(None, "Fill in at least one condition, or it would match everything.")
        if not self.errors:
            with errors_on(self, covers if covers in self.fields else None):
                given["target"] = self._target(covers, typed)

    def _target(self, covers: str, typed: dict[str, str]) -> Scope | Filter:
        if covers == FILTER:
            return parse_filter(typed, actor=self.actor)
        if covers == "conversation":  # The field takes the id of any kind of node.
            return any_node_scope(parse_id(typed[covers]), actor=self.actor)
        return parse_scope(f"{covers}:{typed[covers]}" if typed else covers, actor=self.actor)

    def _offer(self, kinds: list[str]) -> None:
        actor = self.actor
        agents, spaces = (
            list(found.values_list("id", "name"))
            for found in (list_agents(actor=actor), list_spaces(actor=actor))
        )
        offers = {
            "person": ("person", "One person"),
            "conversation": ("conversation", "One conversation, memory, file or artifact"),
            FILTER: (FILTER, "Conversations that match a filter"),
            "tenant": (f"tenant:{actor.tenant_id}", "The whole organization"),
            "agent": ("One agent", [(f"agent:{key}", name) for key, name in agents]),
            "space": ("One space", [(f"space:{key}", name) for key, name in spaces]),
        }
        choices = {
            "covers": [("", "Choose…"), *(offers[kind] for kind in offers if kind in kinds)],
            "agent": [("", "Any"), *agents],
            "space": [("", "Any"), *spaces],
        }
        for name in choices.keys() & self.fields.keys():
            self.fields[name].choices = choices[name]  # type: ignore[attr-defined]
