"""The Backup & restore screen, and what is done from it."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from erasure.backups.creating import expire_backup, get_backup, list_backups
from erasure.backups.destinations import list_destinations
from erasure.backups.restoring import preview_restore
from lifecycle import clock
from lifecycle.access.actor import Permission
from lifecycle.access.install import can_for_install
from lifecycle.keystore.models import DestinationKind, JobKind
from reconciler.jobs import start_job
from reconciler.protection import protection
from vak_project.console.account.fresh import Fresh
from vak_project.console.confirm import Confirm, Prompt, TypedForm
from vak_project.console.names import short_id
from vak_project.console.protection.jobs import StartJob, recent_jobs
from vak_project.console.tables import Facet, Table, by_field
from vak_project.pages.paging import sheet_of

_DRILLS = {
    "passed": ("Passed", Q(drilled_at__isnull=False, drill_passed=True)),
    "failed": ("Failed", Q(drilled_at__isnull=False, drill_passed=False)),
    "none": ("Not run", Q(drilled_at=None)),
}


class Backups(Table):
    needs = Permission.OVERSEE
    searches = ("id", "destination__id")
    sorts = {
        "made": "-created_at",
        "size": "-size",
        "objects": "-objects_needed",
        "expires": "expires_at",
    }

    def facets(self) -> Mapping[str, Facet]:
        return {
            "to": by_field(
                "Destination",
                "destination_id",
                [
                    (one, short_id(one))
                    for one in list_destinations(
                        DestinationKind.BACKUP, actor=self.actor
                    ).values_list("id", flat=True)
                ],
            ),
            "drill": Facet("Restore drill", _DRILLS),
        }

    def get(self, request: HttpRequest) -> HttpResponse:
        actor = self.actor
        jobs = recent_jobs(JobKind.BACKUP, JobKind.DRILL, JobKind.RESTORE, actor=actor)
        backups = list_backups(actor=actor)
        destinations = list(list_destinations(DestinationKind.BACKUP, actor=actor))
        return self.show(
            "protection/backups.html",
            title="Backup & restore",
            protection=protection(actor=self.actor),
            destinations=destinations,
            sheet=sheet_of(self.arranged(backups), self.page),
            newest=[backups.filter(destination=one).first() for one in destinations],
            now=clock.now(),
            sees_install=can_for_install(actor, Permission.OVERSEE),
            may_operate=can_for_install(actor, Permission.OPERATE),
            may_manage=can_for_install(actor, Permission.MANAGE_TENANT),
            **jobs,
        )


class BackUp(StartJob):
    kind = JobKind.BACKUP
    said = "The worker was asked for a backup."


class Drill(StartJob):
    kind = JobKind.DRILL
    said = "The worker was asked for a restore drill. It changes no live data."


class RestoreForm(TypedForm):
    word = "RESTORE"
    field_order = ("back_up_first",)

    back_up_first = forms.BooleanField(
        label="Back up the present state first",
        required=False,
        initial=True,
        help_text="What this restore loses can then be had back, by restoring that backup.",
    )


class Restore(Confirm):
    needs = Permission.MANAGE_TENANT
    for_install = True
    fresh = Fresh.TO_OPEN
    template = "restore_backup.html"
    form_class = RestoreForm

    def preview(self) -> Prompt:
        backup = get_backup(self.kwargs["subject_id"], actor=self.actor)
        preview = preview_restore(backup.id, actor=self.actor)
        return Prompt(
            f"Restore backup {short_id(backup.id)}",
            "Restore the whole install",
            reverse("admin:backups"),
            {"backup": backup, "lines": preview.lines},
            preview.confirm_digest,
        )

    def act(self, given: dict[str, Any]) -> HttpResponse:
        start_job(
            JobKind.RESTORE,
            self.kwargs["subject_id"],
            confirm_digest=given["digest"],
            back_up_first=given["back_up_first"],
            actor=self.actor,
        )
        said = "The worker was asked to restore it. You will be signed out at the switch."
        messages.warning(self.request, said)
        return redirect("admin:backups")


class Expire(Confirm):
    needs = Permission.OPERATE
    for_install = True
    template = "expire_backup.html"

    def preview(self) -> Prompt:
        backup_id: UUID = self.kwargs["subject_id"]
        return Prompt(
            f"Expire backup {short_id(backup_id)}",
            "Expire the backup",
            reverse("admin:backups"),
            {"backup": get_backup(backup_id, actor=self.actor)},
        )

    def act(self, given: dict[str, Any]) -> HttpResponse:
        expire_backup(self.kwargs["subject_id"], actor=self.actor)
        messages.success(self.request, "The backup has expired. The worker will remove it.")
        return redirect("admin:backups")
