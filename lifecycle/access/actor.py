"""Roles, what each may do, and the actor that every action is given."""

from dataclasses import dataclass
from enum import StrEnum
from uuid import UUID

from lifecycle.errors import NotAllowed


class Role(StrEnum):
    OWNER = "owner"
    STEWARD = "steward"
    OPERATOR = "operator"
    MEMBER = "member"
    AUDITOR = "auditor"
    AGENT = "agent"
    # A person with no account, who came by a link.
    GUEST = "guest"
    SYSTEM = "system"


USER_ROLES = (Role.OWNER, Role.STEWARD, Role.OPERATOR, Role.MEMBER, Role.AUDITOR)


class Via(StrEnum):
    API = "api"
    CONSOLE = "console"
    CLI = "cli"
    RECONCILER = "reconciler"


class Permission(StrEnum):
    """Each value completes the sentence "Your role may not ..."."""

    READ_CONTENT = "read content"
    WRITE_CONTENT = "write content"
    IMPORT = "import data"
    ORGANISE = "archive, trash or restore"
    OVERSEE = "see the whole tenant's catalog, status and records"
    REQUEST_ERASURE = "request an erasure"
    APPROVE_ERASURE = "approve an erasure"
    MANAGE_HOLDS = "place or release holds"
    MANAGE_RETENTION = "change retention"
    REVIEW_CONTENT = "review memories and artifacts, or manage their shares"
    OPERATE = "run or pause the reconciler"
    MANAGE_PEOPLE = "look people up or handle their requests"
    EXPORT = "export data"
    MANAGE_QUOTAS = "set quotas and rate limits"
    MANAGE_AGENTS = "change the state of agents and spaces"
    MANAGE_TENANT = "manage users, tokens, webhooks, spaces and agents"


_OWN_DATA = {Permission.READ_CONTENT, Permission.WRITE_CONTENT, Permission.ORGANISE}
_GRANTS: dict[Role, set[Permission]] = {
    Role.OWNER: set(Permission),
    Role.STEWARD: {
        Permission.READ_CONTENT,
        Permission.ORGANISE,
        Permission.OVERSEE,
        Permission.REQUEST_ERASURE,
        Permission.APPROVE_ERASURE,
        Permission.MANAGE_HOLDS,
        Permission.MANAGE_RETENTION,
        Permission.REVIEW_CONTENT,
        Permission.MANAGE_PEOPLE,
        Permission.EXPORT,
    },
    Role.OPERATOR: {
        Permission.OVERSEE,
        Permission.OPERATE,
        Permission.MANAGE_AGENTS,
        Permission.MANAGE_QUOTAS,
    },
    Role.MEMBER: _OWN_DATA | {Permission.REQUEST_ERASURE, Permission.EXPORT},
    Role.GUEST: {
        Permission.READ_CONTENT,
        Permission.ORGANISE,
        Permission.REQUEST_ERASURE,
        Permission.EXPORT,
    },
    Role.AUDITOR: {Permission.OVERSEE},
    Role.AGENT: _OWN_DATA,
    Role.SYSTEM: {Permission.OVERSEE, Permission.OPERATE},
}


def roles_that_can(permission: Permission) -> list[Role]:
    return [role for role in USER_ROLES if permission in _GRANTS[role]]


@dataclass(frozen=True, slots=True)
class Actor:
    tenant_id: UUID
    role: Role
    via: Via
    login_id: UUID | None = None
    agent_id: UUID | None = None
    person_id: UUID | None = None
    token_id: UUID | None = None
    # The user who issued its token, unless that was done from the shell.
    issued_by: UUID | None = None
    # Its agent's space, if that came with its token.
    space_id: UUID | None = None
    # Its requests a minute, if its tenant has overridden the install's limit.
    rate_limit: int | None = None
    # The journal entry as of which its token was checked.
    as_of: int = 0
    # For a guest whose link an agent made: that agent, whose data is all that the link reaches.
    within: UUID | None = None

    @classmethod
    def system(cls, tenant_id: UUID) -> "Actor":
        return cls(tenant_id, Role.SYSTEM, Via.RECONCILER)

    @property
    def id(self) -> UUID | None:
        return self.login_id or self.agent_id or self.person_id

    def can(self, permission: Permission) -> bool:
        return permission in _GRANTS[self.role]

    def require(self, permission: Permission) -> None:
        if not self.can(permission):
            raise NotAllowed(f"Your role ({self.role}) may not {permission}.")
