"""The shell around every page: unfold's layout, and the navigation that a role may use."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from unfold.sites import UnfoldAdminSite

from governance.notices import list_notices
from lifecycle.access.actor import Actor, Permission, Role, Via
from lifecycle.access.models import Membership


class Entry(NamedTuple):
    title: str
    icon: str
    route: str
    needs: Permission | None = None
    tally: Callable[[Actor], int] | None = None


def _unread_notices(actor: Actor) -> int:
    return list_notices(actor=actor).filter(acked_at=None).count()


_NAVIGATION = {
    "Overview": [
        Entry("Data health", "monitor_heart", "admin:index", Permission.OVERSEE),
        Entry("Inbox", "inbox", "admin:inbox"),
        Entry("Notices", "notifications", "admin:notices", Permission.OVERSEE, _unread_notices),
    ],
    "Work": [
        Entry("Conversations", "forum", "admin:conversations"),
        Entry("Memories", "psychology", "admin:memories"),
        Entry("Library", "library_books", "admin:artifacts"),
        Entry("Runs", "play_circle", "admin:runs", Permission.OVERSEE),
        Entry("Executions", "terminal", "admin:executions", Permission.OVERSEE),
        Entry("Commitments", "handshake", "admin:commitments"),
        Entry("Import", "upload", "admin:import", Permission.IMPORT),
        Entry("Exports", "download", "admin:exports"),
    ],
    "Governance": [
        Entry("Subject requests", "assignment_ind", "admin:subject_requests", Permission.OVERSEE),
        Entry("People", "person_search", "admin:people", Permission.MANAGE_PEOPLE),
        Entry("Erasure requests", "ink_eraser", "admin:erasures"),
        Entry("Holds", "gavel", "admin:holds", Permission.OVERSEE),
        Entry("Retention", "label", "admin:retention", Permission.OVERSEE),
        Entry("Reviews", "rule", "admin:reviews", Permission.OVERSEE),
    ],
    "Operate": [
        Entry("Schedules", "schedule", "admin:schedules", Permission.OVERSEE),
        Entry("Channels & delivery", "send", "admin:endpoints", Permission.OVERSEE),
        Entry("Incidents", "report", "admin:incidents", Permission.OVERSEE),
        Entry("FinOps", "payments", "admin:finops", Permission.OVERSEE),
        Entry("Traces & logs", "timeline", "admin:traces", Permission.OVERSEE),
    ],
    "Data": [
        Entry("Storage", "database", "admin:storage", Permission.OVERSEE),
        Entry("Lifecycle", "cycle", "admin:lifecycle", Permission.OVERSEE),
        Entry("Integrity", "fact_check", "admin:integrity", Permission.OVERSEE),
        Entry("Stores", "dns", "admin:stores", Permission.OVERSEE),
        Entry("Backup & restore", "settings_backup_restore", "admin:backups", Permission.OVERSEE),
        Entry("Sync", "sync_alt", "admin:sync", Permission.OVERSEE),
    ],
    "Security": [
        Entry("Audit log", "history", "admin:audit", Permission.OVERSEE),
        Entry("Audit export", "verified", "admin:audit_export", Permission.OVERSEE),
        Entry("Keys", "encrypted", "admin:keys", Permission.OVERSEE),
        Entry("Users and roles", "group", "admin:users", Permission.MANAGE_TENANT),
        Entry("API tokens", "key", "admin:tokens", Permission.MANAGE_TENANT),
    ],
    "Configure": [
        Entry("Setup", "checklist", "admin:checklist", Permission.MANAGE_TENANT),
        Entry("Organization", "domain", "admin:tenant", Permission.OVERSEE),
        Entry("Spaces", "folder", "admin:spaces", Permission.OVERSEE),
        Entry("Agents", "smart_toy", "admin:agents", Permission.OVERSEE),
        Entry("Webhooks", "webhook", "admin:webhooks", Permission.OVERSEE),
    ],
}
# The groups that start unfolded, besides the one that has the present page.
_UNFOLDED = {
    Role.OPERATOR: ("Overview", "Operate", "Data"),
    Role.AUDITOR: ("Overview", "Governance", "Security"),
}
_USUALLY_UNFOLDED = ("Overview", "Work", "Governance")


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
    links = {entry: reverse(entry.route) for entries in _NAVIGATION.values() for entry in entries}
    # The home page's address starts every other, so it counts only when it is the whole.
    above = set(links.values()) - {reverse("admin:index")}
    active = max(filter(path.startswith, above), key=len, default=path)
    groups = {
        group: [
            {
                "title": entry.title,
                "icon": entry.icon,
                "link": links[entry],
                "active": links[entry] == active,
                "badge": entry.tally and entry.tally(actor),
            }
            for entry in entries
            if entry.needs is None or actor.can(entry.needs)
        ]
        for group, entries in _NAVIGATION.items()
    }
    unfolded = _UNFOLDED.get(actor.role, _USUALLY_UNFOLDED)
    return [
        {
            "title": group,
            "items": items,
            "is_open": group in unfolded or any(item["active"] for item in items),
        }
        for group, items in groups.items()
        if items
    ]
