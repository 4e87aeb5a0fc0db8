"""The Sync screen: each remote's lease, and how far behind it and its standbys are."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from erasure.backups.destinations import find_destination, list_destinations
from erasure.backups.syncing import RemoteStatus, release_stale, remote_statuses
from lifecycle.access.actor import Permission
from lifecycle.access.install import can_for_install
from lifecycle.keystore.models import Destination, DestinationKind, JobKind
from vak_project.console.confirm import Confirm, Prompt
from vak_project.console.pages import Page
from vak_project.console.protection.jobs import StartJob, recent_jobs


class Sync(Page):
    needs = Permission.OVERSEE

    def get(self, request: HttpRequest) -> HttpResponse:
        actor = self.actor
        jobs = recent_jobs(JobKind.PUSH, actor=actor)
        if sees_install := can_for_install(actor, Permission.OVERSEE):
            statuses = remote_statuses(actor=actor)
        else:
            statuses = [*map(RemoteStatus, list_destinations(DestinationKind.REMOTE, actor=actor))]
        return self.show(
            "protection/sync.html",
            title="Sync",
            statuses=statuses,
            sees_install=sees_install,
            may_operate=can_for_install(actor, Permission.OPERATE),
            **jobs,
        )


class Push(StartJob):
    kind = JobKind.PUSH
    said = "The worker was asked to push."
    screen = "admin:sync"


class ReleaseLease(Confirm):
    needs = Permission.OPERATE
    for_install = True
    template = "release_lease.html"

    def preview(self) -> Prompt:
        facts: dict[str, object] = {"remote": self._remote()}
        return Prompt("Release the stale lease", "Release the lease", reverse("admin:sync"), facts)

    def act(self, given: dict[str, Any]) -> HttpResponse:
        lease = release_stale(self._remote(), actor=self.actor)
        messages.success(self.request, f"The lease of {lease.host} is released.")
        return redirect("admin:sync")

    def _remote(self) -> Destination:
        return find_destination(DestinationKind.REMOTE, self.kwargs["subject_id"], actor=self.actor)
