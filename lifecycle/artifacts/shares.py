"""Who may see, comment on and edit an artifact. A share is a grant, and never copies data."""

from typing import NamedTuple
from uuid import UUID

from lifecycle.access.actor import Actor, Permission, Role
from lifecycle.access.logins import check_email
from lifecycle.access.models import Membership
from lifecycle.artifacts.models import Artifact, Share, SpaceShare
from lifecycle.audit.events import Event
from lifecycle.audit.log import Fact
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.models import Node, Status
from lifecycle.catalog.nodes import NO_SUCH_NODE, get_stored_node, require_control
from lifecycle.catalog.scopes import Scope, ScopeKind
from lifecycle.errors import InvalidInput, NotAllowed, NotFound
from lifecycle.journal.decisions import decide
from lifecycle.journal.entries import Applying, Entry
from lifecycle.people.links import with_linked
from lifecycle.tenants.admission import lock_ancestors
from lifecycle.tenants.models import SHARE_ROLES, Space

OWNER = "owner"
_RANKS = (*SHARE_ROLES, OWNER)


class Access(NamedTuple):
    login_id: UUID
    email: str
    role: str
    # It comes from the space.
    inherited: bool
    # False for an inherited one, once inheritance is broken.
    in_force: bool


class ShareSet(Entry, tag="share.set"):
    # An artifact or a space.
    scope: Scope
    login_id: UUID
    # None revokes it.
    role: str | None

    def apply(self, to: Applying) -> None:
        on_space = self.scope.kind is ScopeKind.SPACE
        grants = SpaceShare.objects if on_space else Share.objects
        shared = (Space.objects if on_space else Node.objects.stored()).filter(pk=self.scope.id)
        grants.filter(content_object_id=self.scope.id, user_id=self.login_id).delete()
        user = Membership.objects.filter(tenant_id=to.tenant_id, login_id=self.login_id).first()
        if self.role and user and (target := shared.first()):
            grants.assign_perm(f"as_{self.role}", user.login, target)
        event = Event.SHARED if self.role else Event.UNSHARED
        to.audit(Fact(event, *self.scope, to_state=self.role or "", cause_id=self.login_id))


class InheritanceSet(Entry, tag="share.inheritance"):
    node_id: UUID
    inherits: bool

    def apply(self, to: Applying) -> None:
        if Artifact.objects.filter(pk=self.node_id).update(inherits=self.inherits):
            state = "inherited" if self.inherits else "broken"
            to.audit(Fact(Event.INHERITANCE_SET, Kind.ARTIFACT, self.node_id, to_state=state))


def role_on(node: Node, actor: Actor) -> str:
    """The actor's role on an artifact that they can see."""
    if actor.role is Role.GUEST:  # Whoever made their link could act as them.
        return SHARE_ROLES[0]
    if not actor.person_id or node.person_id in with_linked([actor.person_id]):
        return OWNER
    theirs = [one for one in _access(node) if one.login_id == actor.login_id and one.in_force]
    return max((one.role for one in theirs), key=_RANKS.index, default=SHARE_ROLES[0])


def has_role(node: Node, needed: str, actor: Actor) -> bool:
    return _RANKS.index(role_on(node, actor)) >= _RANKS.index(needed)


def require_role(node: Node, needed: str, actor: Actor) -> None:
    if not has_role(node, needed, actor):
        raise NotAllowed(f"Only an artifact's {needed} can do that.")


def access_to(node_id: UUID, *, actor: Actor) -> list[Access]:
    return _access(controlled(node_id, actor))


def access_to_space(space: Space, *, actor: Actor) -> list[Access]:
    actor.require(Permission.REVIEW_CONTENT)
    return _listed(SpaceShare, space.id, in_force=True)


def set_share(scope: Scope, email: str, role: str | None, *, actor: Actor) -> None:
    """Give a member a role on an artifact, or on all of a space's. None takes it away."""
    if role is not None and role not in SHARE_ROLES:
        raise InvalidInput(f"The roles are {', '.join(SHARE_ROLES)}.", param="role")

    def check() -> ShareSet:
        if scope.kind is ScopeKind.SPACE:
            actor.require(Permission.REVIEW_CONTENT)
        else:
            controlled(scope.id, actor, widening=role is not None)
        users = Membership.objects.filter(tenant_id=actor.tenant_id)
        user = users.filter(login__email=check_email(email)).first()
        if user is None or (role and user.role != Role.MEMBER):
            raise NotFound("No member of this tenant has that address.", param="user")
        return ShareSet(scope, user.login_id, role)

    decide(actor, check)


def set_inheritance(node_id: UUID, *, inherits: bool, actor: Actor) -> None:
    """Once it is broken, only the artifact's own shares count."""

    def check() -> InheritanceSet | None:
        node = controlled(node_id, actor, widening=inherits)
        return None if node.artifact.inherits == inherits else InheritanceSet(node_id, inherits)

    decide(actor, check)


def controlled(node_id: UUID, actor: Actor, *, widening: bool = False) -> Node:
    """An artifact whose access the actor decides. Access can be narrowed in any state."""
    actor.require(Permission.ORGANISE)
    node = get_stored_node(node_id, actor=actor)
    if node.kind != Kind.ARTIFACT or (widening and node.status != Status.ACTIVE):
        raise NotFound(NO_SUCH_NODE)
    require_control(node_id, actor=actor)
    require_role(node, OWNER, actor)
    if widening and actor.agent_id:
        raise NotAllowed("An agent can't share or publish. The owner or a steward does that.")
    if widening:
        lock_ancestors(node.place, growing=False)
    return node


def _access(node: Node) -> list[Access]:
    inherits = Artifact.objects.filter(pk=node.id, inherits=True).exists()
    return [
        *_listed(Share, node.id, in_force=True),
        *_listed(SpaceShare, node.space_id, in_force=inherits),
    ]


def _listed(
    model: type[Share | SpaceShare], shared_id: UUID | None, *, in_force: bool
) -> list[Access]:
    grants = model.objects.filter(content_object_id=shared_id).order_by("user__email")
    return [
        Access(login_id, email, name.removeprefix("as_"), model is SpaceShare, in_force)
        for login_id, email, name in grants.values_list(
            "user", "user__email", "permission__codename"
        )
    ]
