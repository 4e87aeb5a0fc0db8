"""Acts that bear on every tenant, such as a backup. They belong to the install's first tenant."""

from uuid import UUID

from lifecycle import clock
from lifecycle.access.actor import Actor, Permission, Role, Via
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.errors import NotAllowed
from lifecycle.tenants.directory import live_tenants
from lifecycle.tenants.models import Tenant

# Whoever has the shell, when the database that knows the users may be gone.
SHELL = Actor(UUID(int=0), Role.OWNER, Via.CLI)
WORKER = Actor.system(UUID(int=0))


def first_tenant_id() -> UUID | None:
    """It stays the first after it is deleted, so that no other inherits its rights."""
    tenants = Tenant.objects.filter(is_demo=False).order_by("created_at")
    return tenants.values_list("id", flat=True).first()


def can_for_install(actor: Actor, permission: Permission) -> bool:
    is_local = actor.via in (Via.CLI, Via.RECONCILER)
    return actor.can(permission) and (is_local or actor.tenant_id == first_tenant_id())


def require_for_install(actor: Actor, permission: Permission) -> None:
    actor.require(permission)
    if not can_for_install(actor, permission):
        raise NotAllowed("This bears on the whole install, so only its first tenant may do it.")


def require_shell(actor: Actor, permission: Permission) -> None:
    """For what names a path or a key service, which no remote user may choose."""
    actor.require(permission)
    if actor.via is not Via.CLI:
        raise NotAllowed("Do this with the `vak` command, on the server.")


def record_for_all(
    actor: Actor, event: Event, kind: str, subject_id: UUID, state: str = ""
) -> None:
    """Put it in each tenant's audit log. Only the actor's own learns who it was."""
    trace, fact = log.Trace.of(actor), log.Fact(event, kind, subject_id, to_state=state)
    for tenant_id in live_tenants().values_list("id", flat=True):
        by = trace if tenant_id == actor.tenant_id else trace._replace(actor_id=None)
        log.append(tenant_id, [(clock.now(), by, fact)])
