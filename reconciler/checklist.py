"""What a new tenant has yet to set up. Each step is measured, and none can be ticked by hand."""

from governance.models import Attachment, LabelRow
from lifecycle.access.actor import Actor, Permission, Role
from lifecycle.access.install import can_for_install
from lifecycle.access.logins import list_users
from lifecycle.access.tokens import list_tokens
from lifecycle.catalog.models import Node
from lifecycle.tenants.models import AgentState
from reconciler.protection import protection


def checklist(*, actor: Actor) -> dict[str, bool]:
    """Whether each step is done, in order. Only the install's first tenant has the last two."""
    actor.require(Permission.MANAGE_TENANT)
    tenant_id = actor.tenant_id
    tokens = list_tokens(actor=actor).filter(revoked_at=None, agent__state=AgentState.ACTIVE)
    approvers = list_users(actor=actor).filter(role__in=(Role.OWNER, Role.STEWARD))
    # The default label has the tenant's id, and no row until it is edited.
    has_own_default = LabelRow.objects.filter(pk=tenant_id).exists()
    steps = {
        "token": tokens.exists(),
        "conversation": Node.objects.filter(tenant_id=tenant_id).conversations().exists(),
        "retention": has_own_default or Attachment.objects.filter(tenant_id=tenant_id).exists(),
        "second_admin": approvers.count() > 1,
    }
    if can_for_install(actor, Permission.MANAGE_TENANT):
        kept = protection(actor=actor)
        steps |= {"backup": bool(kept.last_backup_at), "escrow": bool(kept.escrow_issued_at)}
    return steps
