"""The review queue, and the three ways to decide about what is in it."""

from collections.abc import Iterable, Mapping
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from erasure.models import ErasureRequest
from erasure.reach import Target
from erasure.reviews import erase_reviewed
from governance.models import Review, Verdict
from governance.retention.reviews import extend, list_reviews, reason_for, relabel, review_queue
from governance.retention.rules import parse_days
from lifecycle.access.actor import Permission
from lifecycle.catalog.scopes import Scope, ScopeKind, conversation_scope
from vak_project.console import names
from vak_project.console.asking import Ask, Question
from vak_project.console.erasures.confirming import EraseForm, Erasing
from vak_project.console.fields import reason_field
from vak_project.console.nodes.subsets import Subset
from vak_project.console.pages import Page
from vak_project.console.retention.attaching import AttachForm, AttachLabel
from vak_project.console.tables import Facet, Table, by_field
from vak_project.pages.paging import sheet_of


class Waiting(Subset):
    needs = Permission.OVERSEE
    kinds = (ScopeKind.CONVERSATION,)

    def get(self, request: HttpRequest) -> HttpResponse:
        sheet, rows = self.listing(review_queue(actor=self.actor))
        nodes = [row.node for row in rows]
        return self.show(
            "retention/reviews.html", title="Reviews", sheet=sheet, rows=rows, nodes=nodes
        )


class Decided(Table):
    needs = Permission.OVERSEE
    searches, searches_for = ("subject_id",), "A reason or an id"
    sorts = {"verdict": "verdict", "decided": "-created_at"}

    def facets(self) -> Mapping[str, Facet]:
        return {"verdict": by_field("Decision", "verdict", Verdict.choices)}

    def sealed_texts(self, rows: QuerySet[Review]) -> Iterable[tuple[UUID, str]]:
        return ((one.id, reason_for(one, actor=self.actor) or "") for one in rows)

    def get(self, request: HttpRequest) -> HttpResponse:
        actor = self.actor
        sheet = sheet_of(self.arranged(list_reviews(actor=actor)), self.page)
        named = names.scopes(
            {Scope(ScopeKind.CONVERSATION, one.subject_id) for one in sheet.rows}, actor
        )
        known = names.Directory(one.created_by for one in sheet.rows)
        decisions = [
            (one, named[one.subject_id], reason_for(one, actor=actor), known.name(one.created_by))
            for one in sheet.rows
        ]
        return self.show(
            "retention/reviews.html",
            title="Reviews",
            decided=True,
            sheet=sheet,
            decisions=decisions,
        )


def reviews(request: HttpRequest) -> HttpResponseBase:
    return (Decided if request.GET.get("show") == "decided" else Waiting).as_view()(request)


class Deciding(Page):
    needs = Permission.MANAGE_RETENTION

    def scope(self) -> Scope:
        return conversation_scope(self.kwargs["node_id"], actor=self.actor)

    def back(self) -> str:
        return reverse("admin:reviews")


class ExtendForm(forms.Form):
    days = forms.CharField(
        label="Keep it for",
        help_text="Counted from today. Write a period such as 90 days or 2 years.",
        widget=forms.TextInput({"class": "short"}),
    )
    reason = reason_field()


class Extend(Deciding, Ask):
    def question(self) -> Question:
        return Question(
            "Keep it longer",
            "It leaves the queue, and comes back for review when the extension ends.",
            "Extend",
            self.back(),
            names.scope(self.scope(), self.actor),
        )

    def make_form(self, **options: Any) -> ExtendForm:
        return ExtendForm(**options)

    def submit(self, given: dict[str, Any]) -> HttpResponse:
        days = parse_days(given["days"], "days") or 0
        extend(self.scope().id, days, given["reason"], actor=self.actor)
        messages.success(self.request, "It is kept, and will come back for review.")
        return redirect(self.back())


class RelabelForm(AttachForm):
    reason = reason_field()


class Relabel(Deciding, AttachLabel):
    def question(self) -> Question:
        return super().question()._replace(title="Give it another label")

    def make_form(self, **options: Any) -> RelabelForm:
        return RelabelForm(actor=self.actor, fixed=self.scope(), **options)

    def act(self, given: dict[str, Any]) -> HttpResponse:
        change, reason = self.change(), self.filled.cleaned_data["reason"]
        assert change.label_id
        relabel(
            change.scope.id,
            change.label_id,
            reason,
            breaks=change.breaks,
            confirm_digest=given["digest"],
            actor=self.actor,
        )
        messages.success(self.request, "It has its new label, and has left the queue.")
        return redirect(self.back())


class ReasonedEraseForm(EraseForm):
    reason = reason_field()
    field_order = ("reason",)


class EraseReviewed(Deciding, Erasing):
    form_class = ReasonedEraseForm
    has_options = False

    def target(self) -> Target:
        return Target(self.scope())

    def send(self, given: dict[str, Any]) -> ErasureRequest:
        return erase_reviewed(self.scope().id, given["reason"], given["digest"], actor=self.actor)
