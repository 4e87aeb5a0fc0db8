"""Commands for tenants, users, tokens and agents."""

import click

from lifecycle.access import logins, revocations
from lifecycle.access.actor import USER_ROLES, Actor, Permission, Role, Via
from lifecycle.access.links import issue_sign_in_link
from lifecycle.access.models import Membership, Token
from lifecycle.access.tokens import create_token, list_tokens
from lifecycle.ids import parse_id
from lifecycle.tenants.directory import create_tenant, provide_agent
from lifecycle.tenants.models import Agent, AgentState, TenantState
from lifecycle.tenants.states import set_agent_state, set_tenant_state
from vak_project.cli.calls import Call, with_call
from vak_project.demo.company import provide_demo
from vak_project.documents import AgentDocument, TenantDocument
from vak_project.server.install import base_url, prepare


def _link(email: str, actor: Actor) -> str:
    return f"{base_url()}/admin/link/{issue_sign_in_link(email, actor=actor)}/"


def _user(user: Membership) -> dict[str, object]:
    return {"id": user.login_id, "email": user.login.email, "role": user.role}


def _token(token: Token) -> dict[str, object]:
    return {
        "id": token.id,
        "agent": token.agent and token.agent.name,
        "user": token.membership and token.membership.login.email,
        "created_at": token.created_at,
        "revoked_at": token.revoked_at,
    }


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
    """Add and remove users, and issue sign-in links."""


@users.command("add")
@click.argument("email")
@click.option("--role", type=click.Choice([role.value for role in USER_ROLES]), required=True)
@with_call
def add_user(call: Call, email: str, role: str) -> None:
    """Give someone a role, and print their one-time sign-in link."""
    user = logins.add_user(email, Role(role), actor=call.actor)
    url = _link(email, call.actor)
    call.show(_user(user) | {"url": url}, f"Added {email} as {role}. To sign in once:\n  {url}")


@users.command("link")
@click.argument("email")
@with_call
def link_user(call: Call, email: str) -> None:
    """Print a link that signs a user in once, within a day."""
    url = _link(email, call.actor)
    call.show(_user(logins.find_user(email, actor=call.actor)) | {"url": url}, url)


@users.command("list")
@with_call
def list_users(call: Call) -> None:
    """List the tenant's users."""
    rows = [_user(user) for user in logins.list_users(actor=call.actor)]
    call.show_table(rows, ("email", "role", "id"), "There are no users.")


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
    holder: Agent | Membership
    if agent is not None and user is None:
        holder = provide_agent(agent, space, actor=call.actor)
    elif user is not None and agent is None:
        holder = logins.find_user(user, actor=call.actor)
    else:
        raise click.UsageError("Give either --agent or --user.")
    token, secret = create_token(holder, actor=call.actor)
    call.show(_token(token) | {"token": secret}, secret)


@tokens.command("list")
@with_call
def show_tokens(call: Call) -> None:
    """List tokens, without their secrets."""
    rows = [_token(token) for token in list_tokens(actor=call.actor)]
    call.show_table(rows, ("id", "agent", "user", "revoked_at"), "There are no tokens.")


@tokens.command("revoke")
@click.argument("token_id", metavar="ID")
@with_call
def revoke_token(call: Call, token_id: str) -> None:
    """Refuse a token from its next request on."""
    call.show(_token(revocations.revoke_token(parse_id(token_id), actor=call.actor)), "Revoked.")


@click.group()
def agents() -> None:
    """List, pause and resume agents."""


@agents.command("list")
@with_call
def list_agents(call: Call) -> None:
    """List the tenant's agents."""
    call.actor.require(Permission.OVERSEE)
    found = Agent.objects.filter(tenant_id=call.actor.tenant_id).order_by("name")
    rows = AgentDocument.list_of(found, call.actor)
    call.show_table(rows, ("name", "state", "id"), "There are no agents.")


@click.group()
def tenant() -> None:
    """Suspend or resume the tenant."""


def _add_agent_switch(name: str, state: AgentState, summary: str) -> None:
    @agents.command(name, help=summary)
    @click.argument("agent")
    @with_call
    def switch(call: Call, agent: str) -> None:
        changed = set_agent_state(agent, state, actor=call.actor)
        call.show(AgentDocument.of(changed, call.actor), f"{changed.name} is {state}.")


def _add_tenant_switch(name: str, state: TenantState, summary: str) -> None:
    @tenant.command(name, help=summary)
    @with_call
    def switch(call: Call) -> None:
        changed = set_tenant_state(state, actor=call.actor)
        call.show(TenantDocument.of(changed, call.actor), f"{changed.name} is {state}.")


_add_agent_switch("pause", AgentState.PAUSED, "Refuse an agent's writes. Its data stays.")
_add_agent_switch("resume", AgentState.ACTIVE, "Take an agent's writes again.")
_add_tenant_switch("suspend", TenantState.SUSPENDED, "Refuse all writes. Nothing is deleted.")
_add_tenant_switch("resume", TenantState.ACTIVE, "Take writes again.")
