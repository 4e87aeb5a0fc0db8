"""What agents do for a member: messages and promises, routines, and the workbench."""

from collections import defaultdict
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from lifecycle.artifacts.shares import OWNER, has_role
from lifecycle.catalog.models import Node, Piece, PieceStatus
from lifecycle.channels.models import Delivery
from lifecycle.runs import routines
from lifecycle.tracked.items import list_items
from lifecycle.tracked.models import (
    Commitment,
    Environment,
    Execution,
    InboxEntry,
    Tracked,
    Workdir,
)
from vak_project.member.cards import Card, cards
from vak_project.member.pages import Page
from vak_project.pages.paging import sheet_of, uncounted_sheet

_DONE = {"run": "It will run shortly.", "pause": "It is paused.", "resume": "It is on again."}
_WHY = {
    "paused": "it was paused",
    "missed": "the service was down",
    "unclaimed": "the assistant wasn't running",
    "conversation_trashed": "its conversation was in the trash",
    "agent_paused": "the assistant was paused",
}


class _Activity(Page):
    section = "activity"

    def listed(self, model: type[Tracked], name: str) -> dict[str, Any]:
        """Each list on a page has its own page number."""
        sheet = sheet_of(list_items(model, actor=self.actor), self.request.GET.get(name), 10)
        shown = cards([row.node for row in sheet.rows], self.actor)
        return {"name": name, "sheet": sheet, "rows": list(zip(shown, sheet.rows, strict=True))}


class ForYou(_Activity):
    def get(self, request: HttpRequest) -> HttpResponse:
        lists: dict[str, type[Tracked]] = {
            "inbox": InboxEntry,
            "promises": Commitment,
            "sent": Delivery,
        }
        return self.show(
            "for_you.html",
            200,
            title="Activity",
            **{name: self.listed(model, name) for name, model in lists.items()},
        )


class Workbench(_Activity):
    def get(self, request: HttpRequest) -> HttpResponse:
        places = self.listed(Environment, "places")
        workdirs = Workdir.objects.filter(
            node_id__among=[row.pk for _, row in places["rows"]], ordered_at=None
        ).in_bulk()
        places["rows"] = [
            (card, row, workdirs.get(row.pk), *self._candidate(row, workdirs.get(row.pk)))
            for card, row in places["rows"]
        ]
        return self.show(
            "workbench.html",
            title="Activity",
            places=places,
            commands=self.listed(Execution, "commands"),
        )

    def _candidate(self, row: Environment, workdir: Workdir | None) -> tuple[Card | None, bool]:
        """If they can see it, and whether it waits for their verdict."""
        found = list(
            Node.objects.visible_to(self.actor).filter(Q(pk=row.candidate_id)).with_status()
        )
        if not found:
            return None, False
        waits = (
            workdir
            and Piece.objects.filter(
                Q(pk=workdir.candidate_key_id), status=PieceStatus.CANDIDATE
            ).exists()
        )
        return cards(found, self.actor)[0], bool(waits) and has_role(found[0], OWNER, self.actor)


class Routines(_Activity):
    def get(self, request: HttpRequest) -> HttpResponse:
        found = [
            (one, routines.history_of(one).first())
            for one in routines.list_routines(actor=self.actor)
        ]
        return self.show("routines.html", title="Activity", routines=found)


class Routine(_Activity):
    def get(self, request: HttpRequest, schedule_id: UUID) -> HttpResponse:
        routine = routines.get_routine(schedule_id, actor=self.actor)
        sheet, sent = (
            uncounted_sheet(routines.history_of(routine), request.GET.get("page")),
            defaultdict(list),
        )
        for one in list_items(Delivery, actor=self.actor).filter(
            run_id__in=[run.id for run in sheet.rows]
        ):
            sent[one.run_id].append(one)
        return self.show(
            "routine.html",
            title="Routine",
            routine=routine,
            verbs=routines.verbs_for(routine, actor=self.actor),
            sheet=sheet,
            runs=[
                (run, _WHY.get(run.error, run.error.replace("_", " ")), sent[run.id])
                for run in sheet.rows
            ],
        )

    def post(self, request: HttpRequest, schedule_id: UUID) -> HttpResponse:
        verb = request.POST.get("verb", "")
        routines.steer(schedule_id, verb if verb in _DONE else "change", actor=self.actor)
        messages.success(request, _DONE[verb])
        return redirect("member:routine", schedule_id)
