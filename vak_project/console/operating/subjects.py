"""Names and links for whatever a record, a plan, a notice or an export is about."""

from collections.abc import Iterable
from functools import cached_property
from uuid import UUID

from django.urls import reverse

from governance.retention.labels import list_labels
from lifecycle.access.actor import Actor, Permission, Role
from lifecycle.access.models import Membership
from vak_project.console.names import Directory, Named, Who, short_id

# What each kind is called when it has no name, its page, and who may open that.
_KINDS = {
    "agent": ("Agent", "agent", Permission.OVERSEE),
    "space": ("Space", "space", Permission.OVERSEE),
    "export": ("Export", "export", Permission.OVERSEE),
    "hold": ("Hold", "hold", Permission.OVERSEE),
    "person": ("Person", "person", Permission.MANAGE_PEOPLE),
    "subject_request": ("Subject request", "subject_request", Permission.OVERSEE),
}
# These have no page of their own, so they lead to their list.
_LISTED = {
    "tenant": ("Organization", "tenant", Permission.OVERSEE),
    "label": ("Label", "retention", Permission.OVERSEE),
    "login": ("User", "users", Permission.MANAGE_TENANT),
    "token": ("Token", "tokens", Permission.MANAGE_TENANT),
}
_UNNAMED = {
    "filter": "Conversations chosen by a filter",
    "query": "Conversations chosen by a filter",
    "retention": "What had fallen due",
}


class Subjects(Directory):
    """It links only to what the actor may open."""

    def __init__(self, ids: Iterable[UUID | None], actor: Actor) -> None:
        super().__init__(ids)
        self._actor = actor

    def subject(self, kind: str, subject_id: UUID) -> Named:
        if kind in _UNNAMED:
            return Named(_UNNAMED[kind])
        if kind not in _KINDS | _LISTED:
            return super().subject(kind, subject_id)
        noun, route, needs = (_KINDS | _LISTED)[kind]
        label = self._own_name(kind, subject_id) or f"{noun} {short_id(subject_id)}"
        if not self._actor.can(needs):
            return Named(label)
        return Named(label, reverse(f"admin:{route}", args=[subject_id] if kind in _KINDS else []))

    def who(self, actor_id: UUID | None, role: str, via: str) -> Who:
        who = super().who(actor_id, role, via)
        if role == Role.MEMBER and actor_id and not self._may_name(actor_id):
            return who._replace(name=f"User {short_id(actor_id)}")
        return who

    def _own_name(self, kind: str, subject_id: UUID) -> str:
        if kind == "label":
            return self._labels.get(subject_id, "")
        return "" if kind == "login" and not self._may_name(subject_id) else self.name(subject_id)

    def _may_name(self, login_id: UUID) -> bool:
        """A member is a data subject, whose email address is one of their identities."""
        actor = self._actor
        return actor.can(Permission.MANAGE_PEOPLE) or login_id in {actor.login_id, *self._staff}

    @cached_property
    def _staff(self) -> set[UUID]:
        users = Membership.objects.filter(tenant_id=self._actor.tenant_id)
        return set(users.exclude(role=Role.MEMBER).values_list("login_id", flat=True))

    @cached_property
    def _labels(self) -> dict[UUID, str]:
        return {label.id: label.name for label in list_labels(actor=self._actor)}
