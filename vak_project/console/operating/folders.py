"""Binding a space to a folder on a machine, trusting that folder, and unbinding it."""

from collections.abc import Callable
from typing import Any, ClassVar
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from lifecycle.access.actor import Permission
from lifecycle.errors import NotFound
from lifecycle.tenants import bindings
from lifecycle.tenants.directory import find_space
from lifecycle.tenants.models import LONGEST_NAME, Space
from vak_project.console.confirm import Confirm, Prompt
from vak_project.console.operating.fields import objections_on
from vak_project.console.operating.transitions import page_of
from vak_project.console.pages import Page


class FolderForm(forms.Form):
    machine = forms.CharField(max_length=LONGEST_NAME, help_text="Its host name.")
    path = forms.CharField(label="Folder", max_length=bindings.LONGEST_PATH)
    git = forms.CharField(
        label="Git state (optional)",
        required=False,
        max_length=bindings.LONGEST_PATH,
        help_text="Such as “main at 1f2e3d4”.",
    )


class Bind(Page):
    needs = Permission.MANAGE_AGENTS

    def get(self, request: HttpRequest, space_id: UUID) -> HttpResponse:
        return self._ask(find_space(str(space_id), actor=self.actor), FolderForm())

    def post(self, request: HttpRequest, space_id: UUID) -> HttpResponse:
        space, form = find_space(str(space_id), actor=self.actor), FolderForm(request.POST)
        if form.is_valid():
            with objections_on(form):
                bindings.bind(str(space_id), bindings.Folder(**form.cleaned_data), actor=self.actor)
                messages.success(request, "The folder is bound.")
                return redirect(page_of(space))
        return self._ask(space, form, 400)

    def _ask(self, space: Space, form: FolderForm, status: int = 200) -> HttpResponse:
        title = f"Bind a folder to {space.name}"
        return self.show("operating/bind.html", status, title=title, form=form, back=page_of(space))


class _Change(Confirm):
    """Its address has the binding's id, since the machine's name is sealed."""

    needs = Permission.MANAGE_AGENTS
    template = "change_folder.html"
    verb: ClassVar[str]
    done: ClassVar[str]
    change: ClassVar[Callable[..., Space]]

    def preview(self) -> Prompt:
        space, folder = self._found()
        facts = {"space": space, "folder": folder, "verb": self.verb}
        return Prompt(f"{self.verb} this folder", self.verb, page_of(space), facts)

    def act(self, given: dict[str, Any]) -> HttpResponse:
        space, folder = self._found()
        type(self).change(str(space.id), folder.machine, actor=self.actor)
        messages.success(self.request, self.done)
        return redirect(page_of(space))

    def _found(self) -> tuple[Space, bindings.BoundFolder]:
        space = find_space(str(self.kwargs["space_id"]), actor=self.actor)
        for folder in bindings.bindings_of(space, actor=self.actor):
            if folder.id == self.kwargs["binding_id"]:
                return space, folder
        raise NotFound("That folder is no longer bound to this space.")


class Trust(_Change):
    verb, done, change = "Trust", "The folder is trusted.", bindings.trust


class Unbind(_Change):
    verb, done, change = "Unbind", "The folder is unbound.", bindings.unbind
