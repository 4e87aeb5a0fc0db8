"""Commands that let an artifact out: to members, to a public link, and into a space's folder."""

from typing import Any
from uuid import UUID

import click

from lifecycle.artifacts import promotion, publishing, reading, shares
from lifecycle.catalog.scopes import Scope, ScopeKind
from lifecycle.ids import parse_id
from lifecycle.tenants.directory import find_space
from lifecycle.tenants.machines import this_machine
from lifecycle.tenants.models import SHARE_ROLES
from vak_project.cli import streams
from vak_project.cli.calls import Call, id_argument, with_call
from vak_project.documents import library as d
from vak_project.downloads import published_path
from vak_project.server.install import base_url

_SPACE = "space:"
_target = click.argument("target", metavar="ID|space:NAME")
_email = click.argument("email")
_approved = click.option("--version", "number", type=int, help="Default: the newest approved one.")


@click.command()
@_target
@_email
@click.option("--role", type=click.Choice(SHARE_ROLES), default=SHARE_ROLES[0], show_default=True)
@with_call
def share(call: Call, target: str, email: str, role: str) -> None:
    """Give a member a role on an artifact, or on all of a space's."""
    shares.set_share(_scope(call, target), email, role, actor=call.actor)
    _show_access(call, target)


@click.command()
@_target
@_email
@with_call
def unshare(call: Call, target: str, email: str) -> None:
    """Take a member's role away, and show the access that is left."""
    shares.set_share(_scope(call, target), email, None, actor=call.actor)
    _show_access(call, target)


@click.command()
@_target
@with_call
def access(call: Call, target: str) -> None:
    """Show who has a role on an artifact or a space."""
    _show_access(call, target)


def _inheritance(name: str, summary: str, done: str, *, inherits: bool) -> click.Command:
    @click.command(name, help=summary)
    @id_argument
    @with_call
    def inherit(call: Call, node_id: str) -> None:
        shares.set_inheritance(parse_id(node_id), inherits=inherits, actor=call.actor)
        show_artifact(call, parse_id(node_id), done)

    return inherit


@click.command()
@id_argument
@_approved
@with_call
def publish(call: Call, node_id: str, number: int | None) -> None:
    """Put an approved version at a secret link, in place of any earlier link."""
    secret = publishing.publish(parse_id(node_id), number, actor=call.actor)
    url = base_url() + published_path(secret)
    call.show({"url": url}, f"Anyone with this link can download it. It is shown once.\n  {url}")


@click.command()
@id_argument
@with_call
def unpublish(call: Call, node_id: str) -> None:
    """Revoke its link and its own shares, and show the access that is left."""
    publishing.unpublish(parse_id(node_id), actor=call.actor)
    _show_access(call, node_id)


@click.command()
@id_argument
@_approved
@click.option("--path", help="Inside the folder. Default: the version's own.")
@click.option("--replace", "replacing", metavar="DIGEST", help="Of a changed file to write over.")
@with_call
def promote(call: Call, node_id: str, **options: Any) -> None:
    """Write an approved version into its space's trusted folder on this machine."""
    actor = call.actor
    with streams.cleaning_up():
        done = promotion.promote(parse_id(node_id), this_machine(), **options, actor=actor)
    call.show(
        done._asdict(),
        f"Wrote version {done.version} to {done.path}, with SHA-256 {done.sha256}. "
        "No erasure reaches that copy.",
    )


def show_artifact(call: Call, node_id: UUID, text: str) -> None:
    call.show(d.artifact(reading.get_artifact(node_id, actor=call.actor), call.actor), text)


def _scope(call: Call, target: str) -> Scope:
    is_space = target.startswith(_SPACE)
    return call.scope(target) if is_space else Scope(ScopeKind.ARTIFACT, parse_id(target))


def _show_access(call: Call, target: str) -> None:
    if target.startswith(_SPACE):
        space = find_space(target.removeprefix(_SPACE), actor=call.actor)
        found = shares.access_to_space(space, actor=call.actor)
    else:
        found = shares.access_to(parse_id(target), actor=call.actor)
    columns = ("user", "role", "inherited", "in_force")
    call.show_table([*map(d.Share.of, found)], columns, "It is shared with nobody.")


COMMANDS = [
    share,
    unshare,
    access,
    _inheritance(
        "break-inheritance",
        "Stop its space's shares from counting for it.",
        "Only its own shares count now.",
        inherits=False,
    ),
    _inheritance(
        "restore-inheritance",
        "Let its space's shares count for it again.",
        "Its space's shares count again.",
        inherits=True,
    ),
    publish,
    unpublish,
    promote,
]
