"""Attaching a label to a scope, and taking one off."""

from abc import ABC, abstractmethod
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from governance.retention.changes import Attach, make_change
from governance.retention.labels import attached_to, find_label, list_labels
from governance.retention.rules import describe
from lifecycle.catalog.scopes import Scope, ScopeKind, parse_scope
from vak_project.console import names
from vak_project.console.asking import AskThenConfirm, Question
from vak_project.console.confirm import Prompt
from vak_project.console.picking import Picker, scope_in_address
from vak_project.console.retention.changing import ConfirmChange
from vak_project.console.retention.inheritance import chain_of, class_of
from vak_project.console.retention.rules import sentences

_KINDS = [kind for kind in ScopeKind if kind is not ScopeKind.PERSON]


class AttachForm(Picker):
    label = forms.ChoiceField()
    breaks = forms.BooleanField(
        label="Break inheritance",
        help_text="The labels above it stop counting here, and only this one does.",
        required=False,
    )

    def __init__(self, **options: Any) -> None:
        super().__init__(kinds=_KINDS, **options)
        self._labels = {str(one.id): one for one in list_labels(actor=self.actor)}
        choices = [("", "Choose…")]
        for key, label in self._labels.items():
            rule = label.rules.get(class_of(self._fixed))
            choices.append((key, f"{label.name}: {describe(rule)}" if rule else label.name))
        self.fields["label"] = forms.ChoiceField(choices=choices)

    def change(self) -> Attach:
        given = self.cleaned_data
        return Attach(given["target"], self._labels[given["label"]].id, given["breaks"])


class ConfirmAttachment(ConfirmChange, ABC):
    template = "attach_label.html"

    @abstractmethod
    def change(self) -> Attach: ...

    def back(self) -> str:
        return self.way_back(reverse("admin:retention"))

    def preview(self) -> Prompt:
        change, actor = self.change(), self.actor
        label = find_label(str(change.label_id), actor=actor) if change.label_id else None
        return self.prompt(
            "Attach the label" if label else "Take the label off",
            self.back(),
            change=change,
            on=names.scope(change.scope, actor),
            chain=chain_of(change.scope, actor),
            label=label,
            rules=sentences(label.rules) if label else [],
        )

    def act(self, given: dict[str, Any]) -> HttpResponse:
        change = self.change()
        make_change(change, given["digest"], actor=self.actor)
        done = "attached" if change.label_id else "taken off"
        messages.success(self.request, f"The label was {done}.")
        return redirect(self.back())


class AttachLabel(AskThenConfirm, ConfirmAttachment):
    filled: AttachForm

    def scope(self) -> Scope | None:
        return scope_in_address(self)

    def question(self) -> Question:
        scope = self.scope()
        return Question(
            "Attach a label",
            "It takes the place of any label that is attached there now, and counts for everything "
            "below, together with the labels above. You see the effect before anything changes.",
            "Preview the change",
            self.back(),
            names.scope(scope, self.actor) if scope else None,
        )

    def initial(self) -> dict[str, Any]:
        scope = self.scope()
        if own := attached_to(scope.id) if scope else None:
            return {"label": own.label_id, "breaks": own.breaks}
        return {"label": self.request.GET.get("label")}

    def make_form(self, **options: Any) -> AttachForm:
        return AttachForm(actor=self.actor, fixed=self.scope(), **options)

    def change(self) -> Attach:
        return self.filled.change()


class DetachLabel(ConfirmAttachment):
    def change(self) -> Attach:
        return Attach(parse_scope(self.request.GET.get("scope", ""), actor=self.actor), None)
