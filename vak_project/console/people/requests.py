"""Subject requests: the list, one request, and opening one."""

from collections.abc import Iterable, Mapping
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Case, Q, QuerySet, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from erasure import subjects
from erasure.models import SubjectKind, SubjectRequest, SubjectStatus
from erasure.requests import list_requests
from governance.exports.requests import list_exports
from lifecycle import clock
from lifecycle.access.actor import Permission
from lifecycle.catalog.scopes import Scope, person_scope
from vak_project.console import names
from vak_project.console.asking import Ask, Question
from vak_project.console.erasures.rows import describe_requests
from vak_project.console.fields import date_field, identity_field, private_input
from vak_project.console.operating.exports import describe_exports
from vak_project.console.pages import Page, refreshing
from vak_project.console.people.rows import describe_subject_requests
from vak_project.console.tables import Facet, Table, by_field, either
from vak_project.pages.paging import sheet_of


class SubjectRequests(Table):
    needs = Permission.OVERSEE
    sorts = {"kind": "kind", "status": "status", "received": "-received_on", "due": "due_on"}
    searches_for = "A reference or an id"

    def facets(self) -> Mapping[str, Facet]:
        return {
            "kind": by_field("Asks for", "kind", SubjectKind.choices),
            "status": by_field("Status", "status", SubjectStatus.choices),
            "due": either("Due", Q(due_on__lt=clock.now().date()), "Before today", "From today"),
        }

    def sealed_texts(self, rows: QuerySet[SubjectRequest]) -> Iterable[tuple[UUID, str]]:
        return ((one.id, subjects.text_of(one, actor=self.actor).reference or "") for one in rows)

    def get(self, request: HttpRequest) -> HttpResponse:
        due_if_open = Case(When(status=SubjectStatus.OPEN, then="due_on"))
        found = subjects.list_subject_requests(actor=self.actor).order_by(
            due_if_open.asc(nulls_last=True), "-created_at", "-id"
        )
        sheet = sheet_of(self.arranged(found), self.page)
        return self.show(
            "people/requests.html",
            title="Subject requests",
            sheet=sheet,
            subject_requests=describe_subject_requests(sheet.rows, self.actor),
        )


class OneRequest(Page):
    needs = Permission.OVERSEE

    def get(self, request: HttpRequest, request_id: UUID) -> HttpResponse:
        actor, asked = self.actor, subjects.get_subject_request(request_id, actor=self.actor)
        answers = [asked.answer_id] if asked.answer_id else []
        erasures = list(list_requests(actor=actor).filter(pk__in=answers))
        export = list_exports(actor=actor).filter(pk__in=answers).first()
        bundle = describe_exports([export], actor)[0] if export else None
        response = self.show(
            "people/request.html",
            title=f"Subject request {names.short_id(request_id)}",
            asked=asked,
            may_act=actor.can(Permission.MANAGE_PEOPLE) and not asked.closed_at,
            row=describe_subject_requests([asked], actor)[0],
            checked_by=names.Directory([asked.checked_by]).name(asked.checked_by),
            export=export,
            bundle=bundle,
            answer=next(iter(describe_requests(erasures, actor)), None),
            why_not_complete=subjects.why_not_complete(asked),
        )
        return refreshing(response, bool(bundle and bundle.is_running))


class RequestForm(forms.Form):
    kind = forms.ChoiceField(
        label="What they ask for",
        choices=[
            (SubjectKind.ACCESS, "Access: a copy of their data"),
            (SubjectKind.ERASURE, "Erasure of their data"),
        ],
    )
    person = identity_field(
        "Person",
        help_text="Someone whom Vak doesn't know is added, so that the request is on record.",
    )
    reference = forms.CharField(
        help_text="Your own case or ticket number. It stays after an erasure, so use no name.",
        max_length=subjects.LONGEST_REFERENCE,
        widget=private_input(),
    )
    received_on = date_field("Received on")
    due_on = date_field(
        "Due on", required=False, help_text="Leave it empty for a month after it was received."
    )


class OpenRequest(Ask):
    needs = Permission.MANAGE_PEOPLE

    def question(self) -> Question:
        scope = self._person()
        return Question(
            "Open a subject request",
            "Record it when it arrives. Stewards are reminded if it passes its due date.",
            "Open the request",
            self.way_back(reverse("admin:subject_requests")),
            names.scope(scope, self.actor) if scope else None,
        )

    def initial(self) -> dict[str, Any]:
        return {"received_on": clock.now().date()}

    def make_form(self, **options: Any) -> RequestForm:
        form = RequestForm(**options)
        if "person" in self.request.GET:
            del form.fields["person"]
        return form

    def submit(self, given: dict[str, Any]) -> HttpResponse:
        person = self._person()
        opened = subjects.open_request(
            SubjectKind(given["kind"]),
            str(person.id) if person else given["person"],
            given["reference"],
            received_on=given["received_on"],
            due_on=given["due_on"],
            actor=self.actor,
        )
        messages.success(self.request, "The request is open. Next, check who is asking.")
        return redirect("admin:subject_request", opened.id)

    def _person(self) -> Scope | None:
        given = self.request.GET.get("person")
        return None if given is None else person_scope(given, actor=self.actor)
