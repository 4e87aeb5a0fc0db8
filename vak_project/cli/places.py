"""Commands for the tenant, its spaces and its agents."""

from pathlib import Path
from typing import Any

import click

from erasure.reach import Target
from erasure.requests import request_erasure
from governance.retention.settings import settings_of
from lifecycle.access.actor import Permission
from lifecycle.tenants import bindings, directory, states
from lifecycle.tenants.effects import effects_of
from lifecycle.tenants.machines import git_state, this_machine
from lifecycle.tenants.models import AgentState, Space
from vak_project.cli.calls import Call, with_call, yes_option
from vak_project.cli.erasures import preview_or_submit, with_confirmation
from vak_project.documents import directory as d
from vak_project.documents.base import Document

_HELP = {
    "suspend": "Refuse all writes. Nothing is deleted.",
    "pause": "Refuse its writes. Its data stays.",
    "archive": "Make it read-only. Its data stays under its labels.",
    "revoke": "Cut its tokens at once, for good. Its data stays.",
    "detach": "Remove every machine's binding. Its data stays.",
    "resume": "Make it active again.",
}
_preview = click.option("--preview", is_flag=True, help="Only show its effects.")
_name = click.argument("name")
_machine = click.option("--machine", default=this_machine, help="Default: this one.")


@click.group()
def agents() -> None:
    """List, pause, archive and revoke agents."""


@click.group()
def spaces() -> None:
    """List, bind and archive spaces."""


@click.group()
def tenant() -> None:
    """Suspend, resume or offboard the tenant."""


@agents.command("list")
@with_call
def list_agents(call: Call) -> None:
    """List the tenant's agents."""
    rows = d.AgentDocument.list_of(directory.list_agents(actor=call.actor), call.actor)
    call.show_table(rows, ("name", "space", "state", "id"), "There are no agents.")


@spaces.command("list")
@with_call
def list_spaces(call: Call) -> None:
    """List the tenant's spaces, with their folders."""
    found = list(directory.list_spaces(actor=call.actor))
    lines = [line for space in found for line in _space_lines(call, space)]
    call.show(d.SpaceDocument.list_of(found, call.actor), lines)


@spaces.command()
@_name
@with_call
def create(call: Call, name: str) -> None:
    """Make a space."""
    call.actor.require(Permission.MANAGE_TENANT)
    _show_space(call, directory.provide_space(name, actor=call.actor))


@spaces.command()
@_name
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@with_call
def bind(call: Call, name: str, folder: Path) -> None:
    """Record this machine's folder for a space. Run it again to refresh its git state."""
    bound = bindings.Folder(this_machine(), str(folder.resolve()), git_state(folder))
    _show_space(call, bindings.bind(name, bound, actor=call.actor))


@spaces.command()
@_name
@_machine
@with_call
def trust(call: Call, name: str, machine: str) -> None:
    """Confirm that a bound folder is the right one."""
    _show_space(call, bindings.trust(name, machine, actor=call.actor))


@spaces.command()
@_name
@_machine
@with_call
def unbind(call: Call, name: str, machine: str) -> None:
    """Forget a machine's folder. The folder itself is not touched."""
    _show_space(call, bindings.unbind(name, machine, actor=call.actor))


@tenant.command()
@with_confirmation
@with_call
def offboard(call: Call, **steps: Any) -> None:
    """End the tenant: after approval and the export window, all of its keys are destroyed."""
    preview_or_submit(
        call,
        lambda: Target(call.scope(f"tenant:{call.actor.tenant_id}")),
        lambda target, digest: request_erasure(target, digest, actor=call.actor),
        **steps,
    )


def _show_space(call: Call, space: Space) -> None:
    call.show(d.SpaceDocument.of(space, call.actor), _space_lines(call, space))


def _space_lines(call: Call, space: Space) -> list[str]:
    folders = [
        f"  {one.machine}: {one.path} ({'' if one.trusted else 'not '}trusted) {one.git}".rstrip()
        for one in bindings.current_bindings(space, actor=call.actor)
    ]
    return [f"{space.name}  {space.state}  {space.id}", *folders]


def _switch(
    call: Call,
    ancestor: states.Ancestor,
    state: str,
    document: type[Document],
    *,
    preview: bool,
    yes: bool = True,
) -> None:
    effects = effects_of(ancestor, state, actor=call.actor)
    if preview or (state == AgentState.REVOKED and call.can_ask and not yes):
        call.show(d.EffectsDocument.of(effects, call.actor), effects.lines)
    if not preview:
        call.make_sure("REVOKE", yes=yes)
        states.set_state(ancestor, state, actor=call.actor)
        call.show(document.of(ancestor, call.actor), f"{ancestor.name} is {state}.")


def _add_switches(verb: str) -> None:
    if (of_tenant := states.TENANT_VERBS.get(verb)) is not None:

        @tenant.command(verb, help=_HELP[verb])
        @_preview
        @with_call
        def switch_tenant(call: Call, **options: Any) -> None:
            _switch(call, settings_of(actor=call.actor), of_tenant, d.TenantDocument, **options)

    if (of_space := states.SPACE_VERBS.get(verb)) is not None:

        @spaces.command(verb, help=_HELP[verb])
        @_name
        @_preview
        @with_call
        def switch_space(call: Call, name: str, **options: Any) -> None:
            space = directory.find_space(name, actor=call.actor)
            _switch(call, space, of_space, d.SpaceDocument, **options)

    if (of_agent := states.AGENT_VERBS.get(verb)) is not None:

        @agents.command(verb, help=_HELP[verb])
        @_name
        @_preview
        @with_call
        def switch_agent(call: Call, name: str, **options: Any) -> None:
            agent = directory.find_agent(name, actor=call.actor)
            _switch(call, agent, of_agent, d.AgentDocument, **options)


for _verb in _HELP:
    _add_switches(_verb)
yes_option(agents.commands["revoke"])
