"""Showing, placing and releasing holds."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from governance.coverage import covered_by
from governance.holds import get_hold, list_holds, place_hold, release_hold, text_of
from governance.models import Hold
from governance.retention.settings import end_of_cooling
from lifecycle.access.actor import Actor, Permission
from lifecycle.access.models import Membership
from lifecycle.catalog.models import State
from lifecycle.catalog.nodes import get_stored_node
from lifecycle.catalog.scopes import ScopeKind, parse_scope
from lifecycle.errors import Conflict
from lifecycle.ids import parse_id
from lifecycle.keystore.notes import LONGEST_NOTE
from lifecycle.keystore.root import TenantKeys
from lifecycle.people.identities import identities_of
from lifecycle.tenants.models import Agent, Space
from vak_project.console import names
from vak_project.console.confirm import Confirm, ConfirmForm, Prompt
from vak_project.console.pages import Page, errors_on


class HoldRow(NamedTuple):
    hold: Hold
    covers: names.Named
    reason: str | None
    release_reason: str | None
    placed_by: str
    released_by: str


def describe_holds(holds: Sequence[Hold], actor: Actor) -> list[HoldRow]:
    def ids_of(kind: ScopeKind) -> list[UUID]:
        return [hold.scope_id for hold in holds if hold.scope_kind == kind]

    if not holds:
        return []
    known = names.Directory(i for h in holds for i in (h.scope_id, h.created_by, h.released_by))
    titled = names.conversations(ids_of(ScopeKind.CONVERSATION), actor)
    people = {}
    if actor.can(Permission.READ_CONTENT):
        people = identities_of(TenantKeys(actor.tenant_id), ids_of(ScopeKind.PERSON))
    return [
        HoldRow(
            hold,
            titled.get(hold.scope_id)
            or names.Named(
                names.person(people.get(hold.scope_id, ""))
                or known.subject(hold.scope_kind, hold.scope_id).label,
                reverse("admin:conversations", query={"under": hold.id, "status": "stored"}),
            ),
            *text_of(hold, actor=actor)[1:3],
            known.name(hold.created_by),
            known.name(hold.released_by),
        )
        for hold in holds
    ]


def holds_by_id(hold_ids: Collection[UUID | str], actor: Actor) -> list[HoldRow]:
    """Nothing for a member, who isn't told of holds."""
    if not actor.can(Permission.OVERSEE):
        return []
    return describe_holds(list(list_holds(actor=actor).filter(pk__in=hold_ids)), actor)


def _reason_field() -> forms.CharField:
    return forms.CharField(
        max_length=LONGEST_NOTE,
        widget=forms.Textarea({"rows": 3, "autocomplete": "off"}),
        help_text="It is stored encrypted. Only owners and stewards can read it.",
    )


class HoldForm(forms.Form):
    covers = forms.ChoiceField(label="What to hold")
    which = forms.CharField(
        label="Which conversation or person",
        help_text="A conversation's id, or a person's email address or user id. "
        "Leave it empty for anything else.",
        required=False,
        widget=forms.TextInput({"autocomplete": "off"}),
    )
    reason = _reason_field()

    def __init__(self, *args: Any, membership: Membership, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        tenant = membership.tenant
        agents = Agent.objects.filter(tenant=tenant).order_by("name")
        spaces = Space.objects.filter(tenant=tenant).order_by("name")
        self.fields["covers"].choices = [  # type: ignore[attr-defined]
            ("conversation:", "One conversation"),
            ("person:", "Every conversation that one person took part in"),
            (f"tenant:{tenant.id}", f"Everything in {tenant.name}"),
            ("Everything of one agent", [(f"agent:{one.id}", one.name) for one in agents]),
            ("Everything in one space", [(f"space:{one.id}", one.name) for one in spaces]),
        ]

    def clean(self) -> None:
        covers, which = self.cleaned_data.get("covers", ""), self.cleaned_data.get("which", "")
        if covers and covers.endswith(":") != bool(which):
            problem = "That choice needs no id. Clear this." if which else "Say which one."
            self.add_error("which", problem)
        self.cleaned_data["scope"] = covers + which


class PlaceHold(Page):
    needs = Permission.MANAGE_HOLDS

    def get(self, request: HttpRequest) -> HttpResponse:
        initial = {"covers": "conversation:", "which": request.GET.get("conversation")}
        return self._show(HoldForm(initial=initial, membership=self.membership))

    def post(self, request: HttpRequest) -> HttpResponse:
        form = HoldForm(request.POST, membership=self.membership)
        if form.is_valid():
            with errors_on(form, "which"):
                scope = parse_scope(form.cleaned_data["scope"], actor=self.actor)
                place_hold(scope, form.cleaned_data["reason"], actor=self.actor)
                messages.success(request, "The hold is in place. Nothing under it can be erased.")
                return redirect(self.way_back(reverse("admin:retention")))
        return self._show(form, 400)

    def _show(self, form: HoldForm, status: int = 200) -> HttpResponse:
        chosen = None
        if ref := self.request.GET.get("conversation"):
            node = get_stored_node(parse_id(ref), actor=self.actor)
            chosen = names.conversations([node.id], self.actor)[node.id]
            form.fields["covers"].widget = form.fields["which"].widget = forms.HiddenInput()
        back = self.way_back(reverse("admin:retention"))
        return self.show(
            "place_hold.html", status, title="Place a hold", form=form, chosen=chosen, back=back
        )


class ReleaseForm(ConfirmForm):
    reason = _reason_field()


class ReleaseHold(Confirm):
    needs = Permission.MANAGE_HOLDS
    template = "release.html"
    form_class = ReleaseForm

    def preview(self) -> Prompt:
        hold = get_hold(self.kwargs["hold_id"], actor=self.actor)
        if hold.released_at:
            raise Conflict("That hold was already released.")
        covered = covered_by(hold)
        facts = {
            "row": describe_holds([hold], self.actor)[0],
            "covered": covered.count(),
            "trashed": covered.filter(state=State.TRASHED).count(),
            "cooling_ends": end_of_cooling(self.actor.tenant_id),
        }
        return Prompt("Release a hold", "Release the hold", reverse("admin:retention"), facts)

    def act(self, given: dict[str, Any]) -> HttpResponse:
        release_hold(self.kwargs["hold_id"], given["reason"], actor=self.actor)
        messages.success(self.request, "The hold was released.")
        return redirect("admin:retention")
