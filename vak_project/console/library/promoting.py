"""Writing an approved version into its space's folder on this server."""

from functools import cached_property
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from lifecycle.access.actor import Permission
from lifecycle.artifacts import promotion
from lifecycle.artifacts.publishing import approved_version
from lifecycle.artifacts.reading import Version, get_artifact
from lifecycle.tenants.bindings import LONGEST_PATH
from lifecycle.tenants.machines import this_machine
from vak_project.console.asking import AskThenConfirm, Question
from vak_project.console.confirm import ConfirmForm, Prompt, TypedForm
from vak_project.console.fields import private_input
from vak_project.console.library.artifacts import version_url
from vak_project.console.names import Named


class PathForm(forms.Form):
    path = forms.CharField(
        label="Path inside the folder", max_length=LONGEST_PATH, widget=private_input()
    )


class ReplaceForm(TypedForm):
    word = "REPLACE"


class Promote(AskThenConfirm):
    needs = Permission.REVIEW_CONTENT
    template = "promote.html"

    def question(self) -> Question:
        title, about = self._version.body.title, "You see what is there now before it is written."
        return Question(self._title, about, "Preview", self._back, Named(title, self._back))

    def initial(self) -> dict[str, Any]:
        return {"path": self._version.body.name}

    def make_form(self, **options: Any) -> PathForm:
        return PathForm(**options)

    def confirmation(self) -> type[ConfirmForm]:
        return ReplaceForm if self._planned.has_changed else ConfirmForm

    def preview(self) -> Prompt:
        planned = self._planned
        facts = {
            "planned": planned,
            "is_new": planned.there == promotion.ABSENT,
            "machine": this_machine(),
        }
        tone = "danger" if planned.has_changed else "primary"
        return Prompt(self._title, self._title, self._back, facts, planned.there, tone)

    def submit(self, given: dict[str, Any]) -> HttpResponse:
        """A stale preview comes first, since the new one may ask for another confirmation."""
        if self.request.POST.get("digest", self._planned.there) != self._planned.there:
            return self.ask(status=409)
        return super().submit(given)

    def act(self, given: dict[str, Any]) -> HttpResponse:
        done = promotion.promote(
            *self._asked, path=self._planned.path, replacing=given["digest"], actor=self.actor
        )
        messages.success(self.request, f"Version {done.version} is in the folder.")
        return redirect(self._back)

    @property
    def _asked(self) -> tuple[UUID, str, int]:
        return self.kwargs["node_id"], this_machine(), self.kwargs["number"]

    @cached_property
    def _planned(self) -> promotion.Planned:
        path = self.filled.cleaned_data["path"]
        return promotion.plan_promotion(*self._asked, path=path, actor=self.actor)

    @cached_property
    def _version(self) -> Version:
        work = get_artifact(self.kwargs["node_id"], actor=self.actor)
        return approved_version(work, self.kwargs["number"])

    @property
    def _title(self) -> str:
        return f"Promote version {self.kwargs['number']}"

    @property
    def _back(self) -> str:
        return version_url(self.kwargs["node_id"], self.kwargs["number"])
