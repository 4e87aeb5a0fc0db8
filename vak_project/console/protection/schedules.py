"""How often the worker writes to a backup destination or a remote."""

from functools import cached_property
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from erasure.backups.destinations import find_destination, set_schedule
from lifecycle.access.actor import Permission
from lifecycle.keystore.models import Destination, DestinationKind
from vak_project.console.asking import Ask, Question
from vak_project.console.names import Named


class PushForm(forms.Form):
    # The domain's errors call it this.
    every = forms.IntegerField(
        label="Every so many minutes",
        min_value=1,
        required=False,
        help_text="60 is hourly, and 1440 is daily. Leave it empty for no schedule.",
    )


class BackupForm(PushForm):
    keep_days = forms.IntegerField(
        label="Days to keep each backup",
        min_value=1,
        help_text="Backups that are already made keep their dates. The newest always stays.",
    )


class SetSchedule(Ask):
    needs = Permission.OPERATE
    for_install = True

    @cached_property
    def destination(self) -> Destination:
        return find_destination(None, self.kwargs["subject_id"], actor=self.actor)

    @property
    def is_remote(self) -> bool:
        return self.destination.kind == DestinationKind.REMOTE

    def question(self) -> Question:
        return Question(
            "Schedule pushes" if self.is_remote else "Schedule backups",
            "Whatever the schedule, the copy of the key store there is replaced when keys change.",
            "Save the schedule",
            reverse("admin:sync" if self.is_remote else "admin:backups"),
            Named(self.destination.url),
        )

    def initial(self) -> dict[str, Any]:
        return {"every": self.destination.every_minutes, "keep_days": self.destination.keep_days}

    def make_form(self, **options: Any) -> PushForm:
        return (PushForm if self.is_remote else BackupForm)(**options)

    def submit(self, given: dict[str, Any]) -> HttpResponse:
        set_schedule(self.destination, given["every"], given.get("keep_days"), actor=self.actor)
        messages.success(self.request, "The schedule is saved.")
        return redirect(self.question().back)
