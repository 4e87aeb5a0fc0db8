"""Choosing what to erase."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from erasure.reach import Target
from lifecycle.access.actor import Permission
from lifecycle.catalog.filters import FIELDS, Filter
from lifecycle.catalog.scopes import ScopeKind, parse_scope
from vak_project.console.asking import AskThenConfirm, Question
from vak_project.console.erasures.confirming import Erasing
from vak_project.console.picking import Picker


class ErasurePicker(Picker):
    whole_conversations = forms.BooleanField(
        label="Erase shared conversations whole",
        help_text="Otherwise a group chat loses only this person's turns.",
        required=False,
    )

    def __init__(self, **options: Any) -> None:
        super().__init__(filter_fields=FIELDS, **options)
        self.show_only_for("whole_conversations", [ScopeKind.PERSON])


class Pick(AskThenConfirm, Erasing):
    needs = Permission.APPROVE_ERASURE

    def question(self) -> Question:
        return Question(
            "Request an erasure",
            "You see what would go, and who has to approve it, before anything happens.",
            "Preview the erasure",
            self.back(),
        )

    def make_form(self, **options: Any) -> ErasurePicker:
        is_owner = self.actor.can(Permission.MANAGE_TENANT)
        kinds = [kind for kind in ScopeKind if is_owner or kind is not ScopeKind.TENANT]
        return ErasurePicker(actor=self.actor, kinds=kinds, **options)

    def submit(self, given: dict[str, Any]) -> HttpResponse:
        if isinstance(given["target"], Filter):
            return super().submit(given)
        whole = {"whole_conversations": 1} if given["whole_conversations"] else {}
        query = {"scope": str(given["target"]), **whole}
        return redirect(reverse("admin:new_erasure", query=query))

    def target(self) -> Target:
        return self.with_options(Target(self.filled.cleaned_data["target"]))


class EraseScope(Erasing):
    def target(self) -> Target:
        return self.with_options(Target(parse_scope(self.request.GET["scope"], actor=self.actor)))


def new_erasure(request: HttpRequest) -> HttpResponseBase:
    return (EraseScope if "scope" in request.GET else Pick).as_view()(request)
