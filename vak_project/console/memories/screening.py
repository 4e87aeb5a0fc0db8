"""What the tenant does about each finding in a memory or document."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from lifecycle.access.actor import Permission
from lifecycle.documents.choices import Action, Category, Personal, get_choices, set_choices
from vak_project.console.asking import Ask, Question
from vak_project.console.memories.listing import queue_sizes

_HINTS = {
    Category.SECRET: "API keys, tokens, private keys and passwords.",
    Category.PERSONAL_DATA: "Each kind of it follows this, unless it has a choice of its own.",
    Category.INSTRUCTION: "Text in a memory or an entity that tries to give an agent orders.",
}


class ScreeningForm(forms.Form):
    def __init__(self, *, disabled: bool, **options: Any) -> None:
        super().__init__(**options)
        for category in Category:
            self.fields[category.value] = forms.ChoiceField(
                label=category.label,
                help_text=_HINTS[category],
                choices=Action.choices,
                disabled=disabled,
            )
        for kind in Personal:
            choices = [("", "As for all personal data"), *Action.choices]
            self.fields[kind.value] = forms.ChoiceField(
                label=kind.label, choices=choices, required=False, disabled=disabled
            )

    def groups(self) -> dict[str, list[forms.BoundField]]:
        groups = {"When Vak finds": Category.values, "Kinds of personal data": Personal.values}
        return {title: [self[name] for name in names] for title, names in groups.items()}


class Screening(Ask):
    needs = Permission.OVERSEE
    form_template = "memories/screening.html"

    def post(self, request: HttpRequest, **ids: object) -> HttpResponse:
        self.actor.require(Permission.REVIEW_CONTENT)
        return super().post(request)

    def question(self) -> Question:
        return Question(
            "Screening",
            "Vak checks each memory and document as it arrives. A choice counts for what is "
            "written from now on. Redacted text is never stored, so it can't be brought back.",
            "Save the choices",
            reverse("admin:memories"),
        )

    def initial(self) -> dict[str, Any]:
        return get_choices(actor=self.actor)

    def make_form(self, **options: Any) -> ScreeningForm:
        return ScreeningForm(disabled=not self.actor.can(Permission.REVIEW_CONTENT), **options)

    def submit(self, given: dict[str, Any]) -> HttpResponse:
        set_choices({name: action or None for name, action in given.items()}, actor=self.actor)
        messages.success(self.request, "The screening choices were saved.")
        return redirect("admin:screening")

    def show(self, template: str, status: int = 200, **context: object) -> HttpResponse:
        return super().show(template, status, waiting=queue_sizes(self.actor), **context)
