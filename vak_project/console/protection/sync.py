"""The Sync screen: each remote's lease, and how far behind it and its standbys are."""

from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from erasure.backups.destinations import find_destination, list_destinations
from erasure.backups.syncing import RemoteStatus, ask_to_pull, release_stale, remote_statuses
from lifecycle import clock
from lifecycle.access.actor import Permission
from lifecycle.access.install import can_for_install
from lifecycle.keystore.models import Destination, DestinationKind, JobKind
from vak_project.console.confirm import Confirm, Prompt
from vak_project.console.pages import Page, refreshing
from vak_project.console.protection.jobs import StartJob, recent_jobs

# For how long the page follows a pull that was asked for.
_FOLLOWED = timedelta(minutes=10)


class Sync(Page):
    needs = Permission.OVERSEE

    def get(self, request: HttpRequest) -> HttpResponse:
        actor = self.actor
        jobs = recent_jobs(JobKind.PUSH, actor=actor)
        if sees_install := can_for_install(actor, Permission.OVERSEE):
            statuses = remote_statuses(actor=actor)
        else:
            statuses = [*map(RemoteStatus, list_destinations(DestinationKind.REMOTE, actor=actor))]
        response = self.show(
            "protection/sync.html",
            title="Sync",
            statuses=statuses,
            sees_install=sees_install,
            may_operate=can_for_install(actor, Permission.OPERATE),
            **jobs,
        )
        asked = [one.pull_asked_at for one in statuses if one.pull_asked_at]
        return refreshing(response, any(clock.now() - at < _FOLLOWED for at in asked))


class Push(StartJob):
    kind = JobKind.PUSH
    said = "The worker was asked to push."
    screen = "admin:sync"


class _OnRemote(Confirm):
    needs = Permission.OPERATE
    for_install = True

    def _remote(self) -> Destination:
        return find_destination(DestinationKind.REMOTE, self.kwargs["subject_id"], actor=self.actor)


class Pull(_OnRemote):
    template = "pull.html"

    def preview(self) -> Prompt:
        remote = self._remote()
        status = next(one for one in remote_statuses(actor=self.actor) if one.remote == remote)
        title, button = "Have the standbys pull now", "Pull now" if status.standbys else ""
        return Prompt(title, button, reverse("admin:sync"), {"found": status}, tone="primary")

    def act(self, given: dict[str, Any]) -> HttpResponse:
        ask_to_pull(self._remote(), actor=self.actor)
        return redirect("admin:sync")


class ReleaseLease(_OnRemote):
    template = "release_lease.html"

    def preview(self) -> Prompt:
        facts: dict[str, object] = {"remote": self._remote()}
        return Prompt("Release the stale lease", "Release the lease", reverse("admin:sync"), facts)

    def act(self, given: dict[str, Any]) -> HttpResponse:
        lease = release_stale(self._remote(), actor=self.actor)
        messages.success(self.request, f"The lease of {lease.host} is released.")
        return redirect("admin:sync")
