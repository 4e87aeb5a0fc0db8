"""The one view through which every destructive act goes. GET shows, and POST acts."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

from django import forms
from django.http import HttpRequest, HttpResponse

from lifecycle.errors import PreviewChanged
from vak_project.console.pages import Page


class Prompt(NamedTuple):
    title: str
    # Empty when there is nothing to confirm.
    button: str
    # Where declining leads.
    back: str
    # For the template that says what will happen.
    facts: dict[str, object]
    digest: str = ""
    # The button's look: "danger", or "primary" for what loses nothing.
    tone: str = "danger"


class ConfirmForm(forms.Form):
    digest = forms.CharField(widget=forms.HiddenInput, required=False)


class TypedForm(ConfirmForm):
    word: ClassVar[str]

    typed = forms.CharField(widget=forms.TextInput({"autocomplete": "off", "class": "short"}))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["typed"].label = f"Type {self.word} to confirm"

    def clean_typed(self) -> str:
        if self.cleaned_data["typed"] != self.word:
            raise forms.ValidationError(f"Type {self.word}, in capitals, to go ahead.")
        return self.word


class Confirm(Page, ABC):
    template: ClassVar[str]
    form_class: ClassVar[type[ConfirmForm]] = ConfirmForm

    @abstractmethod
    def preview(self) -> Prompt:
        """Work out what would happen, changing nothing."""

    @abstractmethod
    def act(self, given: dict[str, Any]) -> HttpResponse:
        """Do it, or raise PreviewChanged."""

    def confirmation(self) -> type[ConfirmForm]:
        return self.form_class

    def get(self, request: HttpRequest, **ids: object) -> HttpResponse:
        return self.ask()

    def post(self, request: HttpRequest, **ids: object) -> HttpResponse:
        form = self.confirmation()(request.POST)
        if not form.is_valid():
            return self.ask(form, status=400)
        try:
            return self.act(form.cleaned_data)
        except PreviewChanged:
            return self.ask(status=409)

    def ask(self, form: ConfirmForm | None = None, status: int = 200) -> HttpResponse:
        prompt = self.preview()
        return self.show(
            f"confirm/{self.template}",
            status,
            title=prompt.title,
            prompt=prompt,
            form=form or self.confirmation()(initial={"digest": prompt.digest}),
            changed=status == 409,
            **prompt.facts,
        )
