"""The shell around every page: unfold's layout, and the navigation that a role may use."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from unfold.sites import UnfoldAdminSite

from lifecycle.access.actor import Actor, Permission, Via
from lifecycle.access.models import Membership


class Entry(NamedTuple):
    title: str
    icon: str
    route: str
    needs: Permission | None = None


_NAVIGATION = {
    "Overview": [Entry("Data health", "monitor_heart", "admin:index", Permission.OVERSEE)],
    "Work": [Entry("Conversations", "forum", "admin:conversations")],
    "Operate \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} Data": [
        Entry("Lifecycle", "cycle", "admin:lifecycle", Permission.OVERSEE),
        Entry("Audit log", "history", "admin:audit", Permission.OVERSEE),
    ],
    "Configure \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} Governance": [
        Entry("Retention & holds", "gavel", "admin:retention", Permission.OVERSEE),
        Entry("Erasure requests", "ink_eraser", "admin:erasures"),
    ],
}


class ConsoleSite(UnfoldAdminSite):  # type: ignore[misc]
    """Lends its theme and layout. Its own URLs, search among them, are never mounted."""

    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_authenticated


site = ConsoleSite()


def render_page(
    request: HttpRequest,
    membership: Membership,
    template: str,
    context: Mapping[str, object],
    status: int = 200,
) -> HttpResponse:
    actor = membership.actor(Via.CONSOLE)
    shell = {
        "membership": membership,
        "tenant": membership.tenant,
        "site_subheader": membership.tenant.name,
        "sidebar_navigation": _navigation(request.path, actor),
        "can": {permission.name: actor.can(permission) for permission in Permission},
    }
    return render(
        request, template, site.each_context(request) | shell | dict(context), None, status
    )


def _navigation(path: str, actor: Actor) -> list[dict[str, Any]]:
    return [
        {
            "title": group,
            "items": [_item(e, path) for e in entries if e.needs is None or actor.can(e.needs)],
        }
        for group, entries in _NAVIGATION.items()
    ]


def _item(entry: Entry, path: str) -> dict[str, object]:
    link = reverse(entry.route)
    active = path == link if entry.route == "admin:index" else path.startswith(link)
    return {**entry._asdict(), "link": link, "active": active, "has_permission": True}
