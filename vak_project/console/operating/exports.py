"""Exports: the list, one export's progress, and its bundle and receipt."""

from collections.abc import Collection, Mapping, Sequence
from io import BytesIO
from pathlib import PurePath
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from erasure.models import OPEN
from erasure.requests import discard_export, list_requests
from governance.exports import requests
from governance.exports.audit import RECORD_KINDS
from governance.exports.building import in_words
from governance.models import Export, ExportKind
from lifecycle import jsontext
from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.models import State
from lifecycle.catalog.scopes import Scope
from lifecycle.runs.models import UNSETTLED, RunStatus
from vak_project.console import names
from vak_project.console.confirm import Confirm, Prompt
from vak_project.console.erasures.receipts import KEY_FILE
from vak_project.console.lens import By
from vak_project.console.names import Named, Who
from vak_project.console.operating.subjects import Subjects
from vak_project.console.pages import Page, refreshing
from vak_project.console.tables import Facet, Table, by_field
from vak_project.downloads import bundle_response
from vak_project.pages.paging import sheet_of

_HEADINGS = {
    ExportKind.DATA: "Data export",
    ExportKind.HOLD: "Export under a hold",
    ExportKind.AUDIT: "Audit export",
}
_STATUS = Facet(
    "Status",
    {
        "running": ("Under way", Q(run__status__in=UNSETTLED)),
        "ready": ("Ready", Q(run__status=RunStatus.COMPLETED) & ~Q(state=State.ERASED)),
        "erased": ("Erased", Q(run__status=RunStatus.COMPLETED, state=State.ERASED)),
        "failed": ("Failed", Q(run__status=RunStatus.FAILED)),
    },
)
KIND_LABELS = {kind: f"{kind.replace('_', ' ').capitalize()}s" for kind in RECORD_KINDS} | {
    "content": "Reads, searches and imports",
    "database": "Database moves",
    "destination": "Backup destinations",
    "escrow": "Escrow bundles",
    "evidence": "Evidence events",
    "kek": "Key rotations",
    "path": "Undeclared paths",
    "expiry": "Expiry resumed",
    "index_key": "Search index keys",
    "link": "Sign-in links",
    "node": "States of stored items",
    "document": "Memories and documents",
    "screening": "Screening choices",
    "person": "People",
    "reconciler": "Reconciler pauses",
    "records": "Expired records",
    "restore": "Database restores",
    "retention": "Retention settings",
    "state": "State changes",
    "subject_request": "Subject requests",
    "tenant": "The organization's creation",
}


class ExportRow(NamedTuple):
    export: Export
    scope: Named
    requester: Who
    may_download: bool

    @property
    def heading(self) -> str:
        return _HEADINGS[ExportKind(self.export.kind)]

    @property
    def contents(self) -> str:
        return in_words(self.export.counts) if self.export.counts else ""

    @property
    def is_running(self) -> bool:
        return self.export.run.status in UNSETTLED

    @property
    def is_ready(self) -> bool:
        return self.export.run.status == RunStatus.COMPLETED and self.export.state != State.ERASED


def name_scopes(scopes: Collection[Scope], actor: Actor) -> dict[UUID, Named]:
    if actor.can(Permission.OVERSEE):
        return names.scopes(scopes, actor)
    own = {one.id: Named("Everything that you said") for one in scopes if one.kind == "person"}
    return names.scopes(scopes, actor) | own


def describe_exports(exports: Sequence[Export], actor: Actor) -> list[ExportRow]:
    known = Subjects((one.run.requested_by for one in exports), actor)
    named = name_scopes([one.scope for one in exports if one.scope], actor)
    return [
        ExportRow(
            one,
            named[one.scope_id] if one.scope else known.about("hold", one.scope_id),
            known.who(one.run.requested_by, one.run.requested_role, one.run.requested_via),
            requests.may_download(one, actor=actor),
        )
        for one in exports
    ]


class Exports(Table):
    searches = ("run__id",)
    narrows_by = By.TIME
    sorts = {"kind": "kind", "status": "run__status", "size": "-size", "asked": "-run__created_at"}

    def facets(self) -> Mapping[str, Facet]:
        return {"kind": by_field("Kind", "kind", _HEADINGS.items()), "status": _STATUS}

    def get(self, request: HttpRequest) -> HttpResponse:
        found = requests.list_exports(actor=self.actor).filter(self.lens.rows("run__created_at"))
        sheet = sheet_of(self.arranged(found), self.page)
        rows = describe_exports(sheet.rows, self.actor)
        return self.show("operating/exports.html", title="Exports", sheet=sheet, rows=rows)


class Progress(Page):
    def get(self, request: HttpRequest, export_id: UUID) -> HttpResponse:
        export = requests.get_export(export_id, actor=self.actor)
        (row,) = describe_exports([export], self.actor)
        erasures = list_requests(actor=self.actor).filter(scope_id=export_id, status__in=OPEN)
        response = self.show(
            "operating/export.html",
            title=row.heading,
            row=row,
            export=export,
            run=export.run,
            kinds=[KIND_LABELS[kind] for kind in export.record_kinds],
            discarding=erasures.first(),
            signed=export.signed and jsontext.decode(export.signed),
            file_name=requests.file_name(export),
            key_file=KEY_FILE,
        )
        return refreshing(response, row.is_running)


class Bundle(Page):
    def get(self, request: HttpRequest, export_id: UUID) -> HttpResponseBase:
        return bundle_response(export_id, actor=self.actor)


class ReceiptFile(Page):
    def get(self, request: HttpRequest, export_id: UUID) -> HttpResponseBase:
        signed = requests.export_receipt(export_id, actor=self.actor)
        bundle = PurePath(requests.file_name(requests.get_export(export_id, actor=self.actor)))
        name = f"{bundle.stem}-receipt.json"
        return FileResponse(BytesIO(signed.encode()), as_attachment=True, filename=name)


class Discard(Confirm):
    needs = Permission.APPROVE_ERASURE
    template = "discard_export.html"

    def preview(self) -> Prompt:
        export = requests.get_export(self.kwargs["export_id"], actor=self.actor)
        (row,) = describe_exports([export], self.actor)
        back = reverse("admin:export", args=[export.pk])
        return Prompt("Discard this bundle", "Discard the bundle", back, {"row": row})

    def act(self, given: dict[str, Any]) -> HttpResponse:
        erasure = discard_export(self.kwargs["export_id"], actor=self.actor)
        return redirect("admin:erasure", erasure.id)
