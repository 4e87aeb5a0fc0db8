"""Commands for new tenants, users and tokens."""

import click

from lifecycle.access import factors, invitations, logins, revocations
from lifecycle.access.actor import USER_ROLES, Actor, Role, Via
from lifecycle.access.links import issue_sign_in_link
from lifecycle.access.tokens import issue_token, list_tokens
from lifecycle.ids import parse_id
from lifecycle.tenants.directory import create_tenant
from vak_project.cli.calls import Call, with_call
from vak_project.documents.directory import (
    InvitationDocument,
    TenantDocument,
    TokenDocument,
    UserDocument,
)
from vak_project.server.install import base_url, prepare


def _link(email: str, actor: Actor) -> str:
    return f"{base_url()}/admin/link/{issue_sign_in_link(email, actor=actor)}/"


@click.command()
@click.option("--owner", metavar="EMAIL", required=True)
@with_call
def init(call: Call, owner: str) -> None:
    """Create the tenant that --tenant names, and its owner."""
    if call.tenant_name is None:
        raise click.UsageError("Name the new tenant with --tenant.")
    prepare()
    user = create_tenant(call.tenant_name, owner, via=Via.CLI)
    url = _link(owner, user.actor(Via.CLI))
    call.show(
        {"tenant": user.tenant_id, "name": user.tenant.name, "owner": user.login_id, "url": url},
        f"Created {user.tenant.name}. Its owner can sign in once with:\n  {url}",
    )


@click.command()
@with_call
def demo(call: Call) -> None:
    """Fill a separate demo tenant, and print a sign-in link for each role."""
    from vak_project.demo.company import provide_demo  # It loads numpy and the detectors.

    prepare()
    owner = provide_demo()
    actor = owner.actor(Via.CLI)
    links = {user.role: _link(user.login.email, actor) for user in logins.list_users(actor=actor)}
    call.show(
        {"tenant": owner.tenant_id, "name": owner.tenant.name, "links": links},
        [
            f"The demo tenant is {owner.tenant.name}. With `vak serve` running, sign in once as:",
            *(f"  {role:<9}{url}" for role, url in links.items()),
        ],
    )


@click.group()
def users() -> None:
    """Add, invite and remove users, and issue sign-in links."""


@users.command("add")
@click.argument("email")
@click.option("--role", type=click.Choice([role.value for role in USER_ROLES]), required=True)
@with_call
def add_user(call: Call, email: str, role: str) -> None:
    """Give someone a role, and print their one-time sign-in link."""
    logins.add_user(email, Role(role), actor=call.actor)
    user, url = logins.find_user(email, actor=call.actor), _link(email, call.actor)
    call.show(
        UserDocument.of(user, call.actor) | {"url": url},
        f"Added {email} as {role}. To sign in once:\n  {url}",
    )


@users.command("invite")
@click.argument("email")
@click.option("--role", type=click.Choice([role.value for role in USER_ROLES]), required=True)
@with_call
def invite_user(call: Call, email: str, role: str) -> None:
    """Offer someone a role: by mail if that is set up, or else print the link."""
    invitation, path = invitations.invite(email, Role(role), actor=call.actor)
    url = path and base_url() + path
    call.show(
        InvitationDocument.of(invitation, call.actor) | {"url": url},
        f"Invited {email} as {role}" + (f". Pass on this link:\n  {url}" if url else ", by mail."),
    )


@users.command("invitations")
@with_call
def list_invitations(call: Call) -> None:
    """List the invitations that are open."""
    rows = InvitationDocument.list_of(invitations.list_invitations(actor=call.actor), call.actor)
    call.show_table(rows, ("email", "role", "expires_at", "id"), "No invitation is open.")


@users.command("withdraw")
@click.argument("invitation_id", metavar="ID")
@with_call
def withdraw_invitation(call: Call, invitation_id: str) -> None:
    """Withdraw an invitation, so that its link stops working."""
    invitation = invitations.withdraw_invitation(parse_id(invitation_id), actor=call.actor)
    call.show(InvitationDocument.of(invitation, call.actor), "Withdrawn.")


@users.command("two-factor")
@click.argument("rule", type=click.Choice(["required", "optional"]))
@with_call
def require_second_factor(call: Call, rule: str) -> None:
    """Say whether this tenant's users need a second factor to sign in."""
    tenant = factors.require_second_factor(rule == "required", actor=call.actor)
    call.show(TenantDocument.of(tenant, call.actor), f"Two-factor is now {rule}.")


@users.command("two-factor-off")
@click.argument("email")
@with_call
def remove_second_factor(call: Call, email: str) -> None:
    """Take a lost authenticator app, and its recovery codes, off a login."""
    login = factors.remove_lost_second_factor(email, actor=call.actor)
    call.show({"id": login.id}, f"{email} now signs in without a code.")


@users.command("link")
@click.argument("email")
@with_call
def link_user(call: Call, email: str) -> None:
    """Print a link that signs a user in once, within a day."""
    url = _link(email, call.actor)
    call.show(
        UserDocument.of(logins.find_user(email, actor=call.actor), call.actor) | {"url": url}, url
    )


@users.command("list")
@with_call
def list_users(call: Call) -> None:
    """List the tenant's users."""
    rows = UserDocument.list_of(logins.list_users(actor=call.actor), call.actor)
    call.show_table(rows, ("email", "role", "two_factor", "id"), "There are no users.")


@users.command("role")
@click.argument("email")
@click.argument("role", type=click.Choice([role.value for role in USER_ROLES]))
@with_call
def set_role(call: Call, email: str, role: str) -> None:
    """Change a user's role. A tenant always keeps an owner."""
    user = revocations.set_role(email, Role(role), actor=call.actor)
    call.show(UserDocument.of(user, call.actor), f"{email} is now {role}.")


@users.command("remove")
@click.argument("email")
@with_call
def remove_user(call: Call, email: str) -> None:
    """End a user's role, with their tokens. Their conversations stay."""
    call.show({"id": revocations.remove_user(email, actor=call.actor)}, f"Removed {email}.")


@click.group()
def tokens() -> None:
    """Create and revoke API tokens."""


@tokens.command("create")
@click.option("--agent", metavar="NAME", help="For this agent. A new name creates it.")
@click.option("--user", metavar="EMAIL", help="For this user, with their role.")
@click.option("--space", metavar="NAME", help="The space of a new agent.")
@with_call
def new_token(call: Call, agent: str | None, user: str | None, space: str | None) -> None:
    """Print a new token. It can't be shown again."""
    token, secret = issue_token(agent=agent, user=user, space=space, actor=call.actor)
    call.show(TokenDocument.of(token, call.actor) | {"token": secret}, secret)


@tokens.command("list")
@with_call
def show_tokens(call: Call) -> None:
    """List tokens, without their secrets."""
    rows = TokenDocument.list_of(list_tokens(actor=call.actor), call.actor)
    call.show_table(rows, ("id", "agent", "user", "revoked_at"), "There are no tokens.")


@tokens.command("revoke")
@click.argument("token_id", metavar="ID")
@with_call
def revoke_token(call: Call, token_id: str) -> None:
    """Refuse a token from its next request on."""
    token = revocations.revoke_token(parse_id(token_id), actor=call.actor)
    call.show(TokenDocument.of(token, call.actor), "Revoked.")
