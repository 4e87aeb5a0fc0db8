"""Names and links for whatever an audit record, a planned action or an export is about."""

from collections.abc import Iterable
from functools import cached_property
from uuid import UUID

from django.urls import reverse

from erasure.models import FILTER_SCOPE, RETENTION_SCOPE, SubjectRequest
from governance.models import QUERY, Export, Webhook
from governance.retention.labels import list_labels
from lifecycle.access.actor import Actor, Permission, Role
from lifecycle.access.models import Membership
from lifecycle.catalog.scopes import Scope, ScopeKind
from lifecycle.keystore.models import Destination, DestinationKind
from lifecycle.people.models import Person
from lifecycle.tenants.states import kind_of
from vak_project.console.names import FILTERED, Directory, Named, Who, short_id

_UNNAMED = {
    FILTER_SCOPE: FILTERED,
    QUERY: FILTERED,
    RETENTION_SCOPE: Named("What had reached the end of its retention"),
}


class Subjects(Directory):
    """It gives no content, and links only to what is still there and the actor may open."""

    def __init__(self, ids: Iterable[UUID | None], actor: Actor) -> None:
        self._ids, self._actor = {one for one in ids if one}, actor
        super().__init__(self._ids)

    def about(self, kind: str, subject_id: UUID) -> Named:
        plain = self.subject(kind, subject_id)
        match kind:
            case "agent" | "space":
                return self.place(Scope(ScopeKind(kind), subject_id), self._actor)
            case "tenant":
                return self._linked(plain.label, "tenant")
            case "hold":
                return self._linked(plain.label, "hold", subject_id)
            case "person" if Person.objects.filter(pk=subject_id).exists():
                return self._linked(plain.label, kind, subject_id, needs=Permission.MANAGE_PEOPLE)
            case "subject_request":
                return self._linked(f"Subject request {short_id(subject_id)}", kind, subject_id)
            case "export" if subject_id in self._exports:
                return self._linked(plain.label, kind, subject_id)
            case "label" if subject_id in self._labels:
                return self._linked(self._labels[subject_id], kind, subject_id)
            case "webhook" if subject_id in self._webhooks:
                return self._linked(plain.label, kind, subject_id)
            case "token":
                return self._linked(plain.label, "tokens", needs=Permission.MANAGE_TENANT)
            case "invitation":
                return self._linked(plain.label, "users", needs=Permission.MANAGE_TENANT)
            case "login":
                return self._linked(self._user(subject_id), "users", needs=Permission.MANAGE_TENANT)
            case "install":
                return self._linked("The whole install", "keys")
            case "escrow":
                return self._linked(f"Escrow bundle {short_id(subject_id)}", "keys")
            case "destination" if subject_id in self._remotes:
                return self._linked(f"Remote {short_id(subject_id)}", "sync")
            case "destination" | "backup":
                return self._linked(plain.label, "backups")
            case "notice":
                return self.about(self._kind_noticed(subject_id), subject_id)
        return _UNNAMED.get(kind, plain)

    def who(self, actor_id: UUID | None, role: str, via: str) -> Who:
        who = super().who(actor_id, role, via)
        return who._replace(name=self._user(actor_id)) if actor_id and role == Role.MEMBER else who

    def _linked(
        self, label: str, route: str, *args: UUID, needs: Permission = Permission.OVERSEE
    ) -> Named:
        return Named(label, reverse(f"admin:{route}", args=args) if self._actor.can(needs) else "")

    def _user(self, login_id: UUID) -> str:
        """A member is a data subject, whose email address is one of their identities."""
        actor = self._actor
        is_known = actor.can(Permission.MANAGE_PEOPLE) or login_id in (actor.login_id, *self._staff)
        return (is_known and self.name(login_id)) or f"User {short_id(login_id)}"

    def _kind_noticed(self, subject_id: UUID) -> str:
        """A planned notice carries only the id of what it is about."""
        if place := self._places.get(subject_id):
            return kind_of(place)
        return "subject_request" if subject_id in self._subject_requests else "erasure"

    @cached_property
    def _staff(self) -> set[UUID]:
        users = Membership.objects.filter(tenant_id=self._actor.tenant_id)
        return set(users.exclude(role=Role.MEMBER).values_list("login_id", flat=True))

    @cached_property
    def _labels(self) -> dict[UUID, str]:
        return {label.id: label.name for label in list_labels(actor=self._actor)}

    @cached_property
    def _exports(self) -> set[UUID]:
        return set(Export.objects.filter(pk__in=self._ids).values_list("pk", flat=True))

    @cached_property
    def _remotes(self) -> set[UUID]:
        remotes = Destination.objects.filter(kind=DestinationKind.REMOTE)
        return set(remotes.values_list("pk", flat=True))

    @cached_property
    def _webhooks(self) -> set[UUID]:
        return set(Webhook.objects.filter(pk__in=self._ids).values_list("pk", flat=True))

    @cached_property
    def _subject_requests(self) -> set[UUID]:
        return set(SubjectRequest.objects.filter(pk__in=self._ids).values_list("pk", flat=True))
