"""Pages that ask for something in a form: to act on it, or to preview it first."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

from django import forms
from django.http import HttpRequest, HttpResponse

from lifecycle.errors import Conflict, InvalidInput, NotFound
from vak_project.console.confirm import Confirm
from vak_project.console.names import Named
from vak_project.console.pages import Page, errors_on


class Question(NamedTuple):
    title: str
    explanation: str
    button: str
    # Where declining leads.
    back: str
    about: Named | None = None


class Ask(Page, ABC):
    form_template: ClassVar[str] = "form.html"

    # The form as it was posted.
    filled: forms.Form

    @abstractmethod
    def question(self) -> Question: ...

    @abstractmethod
    def make_form(self, **options: Any) -> forms.Form: ...

    @abstractmethod
    def submit(self, given: dict[str, Any]) -> HttpResponse: ...

    def initial(self) -> dict[str, Any]:
        return {}

    def get(self, request: HttpRequest, **ids: object) -> HttpResponse:
        return self._show(self.make_form(initial=self.initial()))

    def post(self, request: HttpRequest, **ids: object) -> HttpResponse:
        """With `edit`, what is posted only fills the form in."""
        form = self.filled = self.make_form(data=request.POST)
        if "edit" in request.POST:
            typed = {field.name: field.data for field in form if field.data is not None}
            return self._show(self.make_form(initial=typed))
        if form.is_valid():
            with errors_on(form, caught=(InvalidInput, NotFound, Conflict)):
                return self.submit(form.cleaned_data)
        return self._show(form, 400)

    def _show(self, form: forms.Form, status: int = 200) -> HttpResponse:
        asked = self.question()
        return self.show(self.form_template, status, title=asked.title, asked=asked, form=form)


class AskThenConfirm(Ask, Confirm, ABC):
    """What was typed may be content, so it reaches the preview in hidden fields, not in a URL."""

    def submit(self, given: dict[str, Any]) -> HttpResponse:
        if "digest" in self.request.POST:
            return Confirm.post(self, self.request)
        return Confirm.get(self, self.request)

    def show(self, template: str, status: int = 200, **context: object) -> HttpResponse:
        return super().show(template, status, draft=getattr(self, "filled", None), **context)
