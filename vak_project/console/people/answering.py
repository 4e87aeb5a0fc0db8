"""The steps that take a subject request to its end."""

from abc import ABC
from typing import Any, ClassVar
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from erasure import subjects
from erasure.models import ErasureRequest, IdentityCheck, SubjectRequest
from erasure.reach import Target
from lifecycle.access.actor import Permission
from vak_project.console.asking import Ask, Question
from vak_project.console.erasures.confirming import Erasing
from vak_project.console.fields import date_field, reason_field
from vak_project.console.names import Named
from vak_project.console.pages import Page
from vak_project.console.people.rows import describe_subject_requests


class Step(Page):
    needs = Permission.MANAGE_PEOPLE

    def asked(self) -> SubjectRequest:
        return subjects.get_subject_request(self.kwargs["request_id"], actor=self.actor)

    def back(self) -> str:
        return reverse("admin:subject_request", args=[self.kwargs["request_id"]])

    def done(self, message: str) -> HttpResponse:
        messages.success(self.request, message)
        return redirect(self.back())


class FormStep(Step, Ask, ABC):
    form_class: ClassVar[type[forms.Form]]
    # The title, which is also the button, and the explanation.
    wording: ClassVar[tuple[str, str]]

    def question(self) -> Question:
        (row,) = describe_subject_requests([self.asked()], self.actor)
        title, explanation = self.wording
        about = Named(f"{row.name}, {row.person.label}", self.back())
        return Question(title, explanation, title, self.back(), about)

    def make_form(self, **options: Any) -> forms.Form:
        return self.form_class(**options)


class CheckForm(forms.Form):
    method = forms.ChoiceField(
        label="How they showed who they are", choices=[("", "Choose…"), *IdentityCheck.choices]
    )


class CheckIdentity(FormStep):
    form_class = CheckForm
    wording = (
        "Record the identity check",
        "Nothing is exported or erased for this request before that. Vak records how it was done "
        "and by whom, and keeps no copy of any document.",
    )

    def submit(self, given: dict[str, Any]) -> HttpResponse:
        subjects.check_identity(self.asked().id, IdentityCheck(given["method"]), actor=self.actor)
        return self.done("The identity check is on record.")


class DueForm(forms.Form):
    due_on = date_field("Due on")


class MoveDueDate(FormStep):
    form_class = DueForm
    wording = ("Move the due date", "Vak writes to no requester, so tell them yourself.")

    def initial(self) -> dict[str, Any]:
        return {"due_on": self.asked().due_on}

    def submit(self, given: dict[str, Any]) -> HttpResponse:
        subjects.set_due_date(self.asked().id, given["due_on"], actor=self.actor)
        return self.done("The due date was moved.")


class RefusalForm(forms.Form):
    reason = reason_field()


class Refuse(FormStep):
    form_class = RefusalForm
    wording = (
        "Refuse the request",
        "That closes it for good. Vak writes to no requester, so tell them yourself.",
    )

    def submit(self, given: dict[str, Any]) -> HttpResponse:
        subjects.refuse(self.asked().id, given["reason"], actor=self.actor)
        return self.done("The request was refused.")


class Export(Step):
    def post(self, request: HttpRequest, request_id: UUID) -> HttpResponse:
        subjects.answer_with_export(request_id, actor=self.actor)
        return self.done("The export has started.")


class Complete(Step):
    def post(self, request: HttpRequest, request_id: UUID) -> HttpResponse:
        subjects.complete(request_id, actor=self.actor)
        return self.done("The request is completed.")


class Erase(Step, Erasing):
    def target(self) -> Target:
        return self.with_options(Target(self.asked().scope))

    def send(self, given: dict[str, Any]) -> ErasureRequest:
        target = self.target()
        return subjects.answer_with_erasure(
            self.asked().id,
            given["digest"],
            whole_conversations=target.whole_conversations,
            skip_kept=target.skip_kept,
            actor=self.actor,
        )
