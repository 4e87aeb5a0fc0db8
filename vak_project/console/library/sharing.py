"""Who has access to an artifact, or to all of a space's."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from lifecycle.access.actor import Permission
from lifecycle.artifacts import shares
from lifecycle.artifacts.reading import opened_artifacts
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.models import Node
from lifecycle.catalog.scopes import Scope, ScopeKind, scope_of
from lifecycle.tenants.directory import find_space
from lifecycle.tenants.models import SHARE_ROLES, Space
from vak_project.console import names
from vak_project.console.confirm import Confirm, Prompt
from vak_project.console.fields import private_input
from vak_project.console.nodes.tabs import Tab
from vak_project.console.pages import Page, errors_on

_MAY = {"viewer": "reads it", "commenter": "also comments", "editor": "also adds versions"}


class GrantForm(forms.Form):
    """Without a role, it revokes."""

    user = forms.CharField(label="Member's email", max_length=254, widget=private_input())
    role = forms.ChoiceField(
        choices=[(role, f"{role.capitalize()}: {_MAY[role]}") for role in SHARE_ROLES],
        required=False,
    )

    def apply(self, scope: Scope, page: Page) -> bool:
        if self.is_valid():
            with errors_on(self, "user"):
                role = self.cleaned_data["role"] or None
                shares.set_share(scope, self.cleaned_data["user"], role, actor=page.actor)
                done = f"They have the role {role}." if role else "That share is revoked."
                messages.success(page.request, done)
        return not self.errors


class Sharing(Tab):
    needs = Permission.ORGANISE
    kind = Kind.ARTIFACT

    def get(self, request: HttpRequest, node_id: UUID) -> HttpResponse:
        return self._show(shares.controlled(node_id, self.actor), GrantForm())

    def post(self, request: HttpRequest, node_id: UUID) -> HttpResponse:
        node, form = shares.controlled(node_id, self.actor), GrantForm(request.POST)
        if form.apply(scope_of(node), self):
            return redirect("admin:artifact_sharing", node_id)
        return self._show(node, form, 400)

    def _show(self, node: Node, form: GrantForm, status: int = 200) -> HttpResponse:
        return self.show_tab(
            "library/sharing.html",
            node,
            status,
            access=shares.access_to(node.id, actor=self.actor),
            owner=names.people([node.person_id], self.actor)[node.person_id]
            if node.person_id and self.actor.can(Permission.OVERSEE)
            else None,
            work=next(iter(opened_artifacts([node], actor=self.actor)), None),
            form=form,
        )


class SetInheritance(Confirm):
    needs = Permission.ORGANISE
    template = "inheritance.html"
    # Its route sets this.
    inherits = False

    def preview(self) -> Prompt:
        node = shares.controlled(self.kwargs["node_id"], self.actor, widening=self.inherits)
        access = shares.access_to(node.id, actor=self.actor)
        explicit = {one.login_id: one.role for one in access if not one.inherited}
        facts = {
            "named": names.scope(scope_of(node), self.actor),
            "node": node,
            "inherits": self.inherits,
            "affected": [(one, explicit.get(one.login_id)) for one in access if one.inherited],
        }
        title = "Restore inheritance" if self.inherits else "Break inheritance"
        tone = "primary" if self.inherits else "danger"
        return Prompt(title, title, self._back(), facts, tone=tone)

    def act(self, given: dict[str, Any]) -> HttpResponse:
        shares.set_inheritance(self.kwargs["node_id"], inherits=self.inherits, actor=self.actor)
        state = "restored" if self.inherits else "broken"
        messages.success(self.request, f"Inheritance is {state}.")
        return redirect(self._back())

    def _back(self) -> str:
        return reverse("admin:artifact_sharing", args=[self.kwargs["node_id"]])


class SpaceSharing(Page):
    needs = Permission.REVIEW_CONTENT

    def get(self, request: HttpRequest, space_id: UUID) -> HttpResponse:
        return self._show(find_space(str(space_id), actor=self.actor), GrantForm())

    def post(self, request: HttpRequest, space_id: UUID) -> HttpResponse:
        space, form = find_space(str(space_id), actor=self.actor), GrantForm(request.POST)
        if form.apply(Scope(ScopeKind.SPACE, space.id), self):
            return redirect("admin:space_sharing", space_id)
        return self._show(space, form, 400)

    def _show(self, space: Space, form: GrantForm, status: int = 200) -> HttpResponse:
        return self.show(
            "library/space_sharing.html",
            status,
            title=f"Sharing in {space.name}",
            space=space,
            access=shares.access_to_space(space, actor=self.actor),
            form=form,
        )
