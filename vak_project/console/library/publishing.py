"""Publishing an artifact's version at a secret link, and taking that back."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from lifecycle.access.actor import Permission
from lifecycle.artifacts.publishing import approved_version, publish, unpublish
from lifecycle.artifacts.reading import get_artifact
from lifecycle.artifacts.shares import access_to, controlled
from lifecycle.catalog.scopes import scope_of
from vak_project.console import names
from vak_project.console.confirm import Confirm, Prompt
from vak_project.downloads import published_path


def _sharing(page: Confirm) -> str:
    return reverse("admin:artifact_sharing", args=[page.kwargs["node_id"]])


class Publish(Confirm):
    needs = Permission.ORGANISE
    template = "publish.html"

    def preview(self) -> Prompt:
        node = controlled(self.kwargs["node_id"], self.actor, widening=True)
        work = get_artifact(node.id, actor=self.actor)
        version = approved_version(work, self.kwargs["number"])
        title = f"Publish version {version.number}"
        return Prompt(title, title, _sharing(self), {"work": work, "version": version})

    def act(self, given: dict[str, Any]) -> HttpResponse:
        """The link is in this answer alone. A redirect would have to keep it somewhere."""
        number = self.kwargs["number"]
        secret = publish(self.kwargs["node_id"], number, actor=self.actor)
        base = self.public_address
        return self.show(
            "library/published.html",
            title=f"Version {number} is published",
            link=base + published_path(secret),
            back=_sharing(self),
        )


class Unpublish(Confirm):
    needs = Permission.ORGANISE
    template = "unpublish.html"

    def preview(self) -> Prompt:
        node = controlled(self.kwargs["node_id"], self.actor)
        access = [one for one in access_to(node.id, actor=self.actor) if one.in_force]
        facts = {
            "named": names.scope(scope_of(node), self.actor),
            "revoked": [one.email for one in access if not one.inherited],
            "inherited": [one.email for one in access if one.inherited],
        }
        return Prompt("Unpublish this artifact", "Unpublish", _sharing(self), dict(facts))

    def act(self, given: dict[str, Any]) -> HttpResponse:
        unpublish(self.kwargs["node_id"], actor=self.actor)
        messages.success(self.request, "Its link and its explicit shares are revoked.")
        return redirect(_sharing(self))
