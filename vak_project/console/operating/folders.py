"""Binding a space to a folder on a machine, trusting that folder, and unbinding it."""

from collections.abc import Callable
from typing import Any, ClassVar

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from lifecycle.access.actor import Permission
from lifecycle.errors import NotFound
from lifecycle.tenants import bindings
from lifecycle.tenants.directory import find_space
from lifecycle.tenants.models import LONGEST_NAME, Space
from vak_project.console.asking import Ask, Question
from vak_project.console.confirm import Confirm, Prompt
from vak_project.console.names import Named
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


class _InSpace(Page):
    needs = Permission.MANAGE_AGENTS

    def space(self) -> Space:
        return find_space(str(self.kwargs["space_id"]), actor=self.actor)


class Bind(_InSpace, Ask):
    def question(self) -> Question:
        space = self.space()
        return Question(
            "Bind a folder",
            "A space has one folder on each machine. Vak records where it is. To promote "
            "from the console, bind it with `vak spaces bind` on the server instead. A new folder "
            "is not trusted until you say so.",
            "Bind the folder",
            page_of(space),
            Named(space.name, page_of(space)),
        )

    def make_form(self, **options: Any) -> FolderForm:
        return FolderForm(**options)

    def submit(self, given: dict[str, Any]) -> HttpResponse:
        space = bindings.bind(str(self.space().id), bindings.Folder(**given), actor=self.actor)
        messages.success(self.request, "The folder is bound.")
        return redirect(page_of(space))


class _Change(_InSpace, Confirm):
    """Its address has the binding's id, since the machine's name is sealed."""

    template = "change_folder.html"
    verb: ClassVar[str]
    done: ClassVar[str]
    change: ClassVar[Callable[..., Space]]

    def preview(self) -> Prompt:
        space, folder = self._found()
        facts = {"space": space, "folder": folder, "verb": self.verb}
        return Prompt(f"{self.verb} this folder", self.verb, page_of(space), facts, tone="primary")

    def act(self, given: dict[str, Any]) -> HttpResponse:
        space, folder = self._found()
        type(self).change(str(space.id), folder.machine, actor=self.actor)
        messages.success(self.request, self.done)
        return redirect(page_of(space))

    def _found(self) -> tuple[Space, bindings.BoundFolder]:
        space = self.space()
        for folder in bindings.bindings_of(space, actor=self.actor):
            if folder.id == self.kwargs["binding_id"]:
                return space, folder
        raise NotFound("That folder is no longer bound to this space.")


class Trust(_Change):
    verb, done, change = "Trust", "The folder is trusted.", bindings.trust


class Unbind(_Change):
    verb, done, change = "Unbind", "The folder is unbound.", bindings.unbind
