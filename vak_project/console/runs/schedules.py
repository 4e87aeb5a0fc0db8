"""The list of schedules, one schedule, and its editor."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from lifecycle.access.actor import Permission
from lifecycle.catalog.kinds import Kind
from lifecycle.ids import conversation_ref, parse_id
from lifecycle.ledgers.spending import with_spending
from lifecycle.runs import requests, schedules
from lifecycle.runs.cron import zones
from lifecycle.runs.models import OnCrash, Schedule, ScheduleState
from lifecycle.tenants.directory import list_agents
from vak_project.console import names
from vak_project.console.asking import Ask, Question
from vak_project.console.confirm import Confirm, Prompt
from vak_project.console.lens import By
from vak_project.console.pages import Page
from vak_project.console.runs.runs import queued
from vak_project.console.tables import Facet, Table, by_agent, by_field
from vak_project.pages.paging import sheet_of, uncounted_sheet


def _next_slot(schedule: Schedule) -> str:
    """In the schedule's own zone, not the viewer's."""
    if schedule.next_slot is None:
        return ""
    return f"{schedule.next_slot.astimezone(ZoneInfo(schedule.timezone)):%a %-d %b %Y, %H:%M %Z}"


class Schedules(Table):
    needs = Permission.OVERSEE
    narrows_by = By.SPACE
    searches, searches_for = ("id", "task", "agent__name"), "A task or an agent"
    sorts = {"task": "task", "state": "state", "next": "next_slot", "crash": "on_crash"}

    def facets(self) -> Mapping[str, Facet]:
        return {
            "state": by_field(
                "State",
                "state",
                [one for one in ScheduleState.choices if one[0] != ScheduleState.DELETED],
            ),
            "agent": by_agent(self.actor),
            "crash": by_field("After a crash", "on_crash", OnCrash.choices),
        }

    def get(self, request: HttpRequest) -> HttpResponse:
        found = schedules.list_schedules(actor=self.actor).filter(self.lens.places())
        sheet = sheet_of(self.arranged(found), self.page)
        rows = [(one, _next_slot(one.schedule)) for one in schedules.standings(sheet.rows)]
        return self.show("runs/schedules.html", title="Schedules", sheet=sheet, rows=rows)


class OneSchedule(Page):
    needs = Permission.OVERSEE

    def get(self, request: HttpRequest, schedule_id: UUID) -> HttpResponse:
        schedule = schedules.get_schedule(schedule_id, actor=self.actor)
        target, runs = (
            schedule.conversation_id,
            requests.list_runs(schedule_id=schedule_id, actor=self.actor),
        )
        sheet = uncounted_sheet(runs, request.GET.get("page"))
        with_spending(sheet.rows)
        return self.show(
            "runs/schedule.html",
            title=schedule.task,
            schedule=schedule,
            standing=schedules.standings([schedule])[0],
            next_slot=_next_slot(schedule),
            conversation=target and names.node(Kind.CONVERSATION, target),
            sheet=sheet,
        )


class ScheduleForm(forms.Form):
    agent = forms.ChoiceField()
    task = forms.CharField(
        help_text="A name that the agent's runtime knows, such as daily-digest. It isn't "
        "encrypted, so name no person."
    )
    cron = forms.CharField(
        label="When",
        help_text="In cron's five fields: minute, hour, day, month and weekday. "
        "30 8 * * MON-FRI is each weekday at 08:30.",
    )
    timezone = forms.ChoiceField(
        label="Time zone", choices=lambda: [(one, one) for one in zones()], initial="UTC"
    )
    on_crash = forms.ChoiceField(label="If its runtime stops answering", choices=OnCrash.choices)
    conversation = forms.CharField(
        required=False, help_text="The id of one of the agent's, if every run writes there."
    )


class _Editor(Ask):
    needs = Permission.MANAGE_AGENTS

    def definition(self, given: dict[str, Any]) -> dict[str, Any]:
        target = given.pop("conversation")
        return given | {"conversation_id": parse_id(target) if target else None}


class NewSchedule(_Editor):
    def question(self) -> Question:
        return Question(
            "Add a schedule",
            "At each slot Vak queues a run, which the agent's runtime claims over the API.",
            "Add the schedule",
            reverse("admin:schedules"),
        )

    def make_form(self, **options: Any) -> ScheduleForm:
        form = ScheduleForm(**options)
        agents = [(one.name, one.name) for one in list_agents(actor=self.actor)]
        form.fields["agent"] = forms.ChoiceField(choices=agents)
        return form

    def submit(self, given: dict[str, Any]) -> HttpResponse:
        made = schedules.create_schedule(**self.definition(given), actor=self.actor)
        return redirect("admin:schedule", made.id)


class EditSchedule(_Editor):
    def _schedule(self) -> Schedule:
        return schedules.get_schedule(self.kwargs["schedule_id"], actor=self.actor)

    def question(self) -> Question:
        schedule = self._schedule()
        back = reverse("admin:schedule", args=[schedule.id])
        return Question(
            f"Edit {schedule.task}", "Slots that have passed stay as they are.", "Save", back
        )

    def initial(self) -> dict[str, Any]:
        schedule = self._schedule()
        target = schedule.conversation_id
        return vars(schedule) | {"conversation": target and conversation_ref(target)}

    def make_form(self, **options: Any) -> ScheduleForm:
        form = ScheduleForm(**options)
        del form.fields["agent"]
        return form

    def submit(self, given: dict[str, Any]) -> HttpResponse:
        schedule_id = self.kwargs["schedule_id"]
        schedules.edit_schedule(schedule_id, **self.definition(given), actor=self.actor)
        return redirect("admin:schedule", schedule_id)


class Move(Page):
    needs = Permission.MANAGE_AGENTS

    def post(self, request: HttpRequest, schedule_id: UUID, state: ScheduleState) -> HttpResponse:
        schedules.set_schedule_state(schedule_id, state, actor=self.actor)
        messages.success(request, f"It is {state}.")
        return redirect("admin:schedule", schedule_id)


class RunNow(Page):
    needs = Permission.MANAGE_AGENTS

    def post(self, request: HttpRequest, schedule_id: UUID) -> HttpResponse:
        return queued(request, requests.run_now(schedule_id, actor=self.actor))


class DeleteSchedule(Confirm):
    needs = Permission.MANAGE_AGENTS
    template = "delete_schedule.html"

    def preview(self) -> Prompt:
        schedule = schedules.get_schedule(self.kwargs["schedule_id"], actor=self.actor)
        back = reverse("admin:schedule", args=[schedule.id])
        return Prompt(f"Delete {schedule.task}", "Delete the schedule", back, {})

    def act(self, given: dict[str, Any]) -> HttpResponse:
        deleted = ScheduleState.DELETED
        schedules.set_schedule_state(self.kwargs["schedule_id"], deleted, actor=self.actor)
        messages.success(self.request, "The schedule is deleted. Its runs are kept.")
        return redirect("admin:schedules")
