"""Commands that backup destinations and remotes share."""

import click

from erasure.backups.destinations import find_destination, retire_destination
from lifecycle.access.install import SHELL
from lifecycle.keystore.models import DestinationKind
from vak_project.cli.calls import Call, with_call, yes_option
from vak_project.server.install import prepare


def retire_command(kind: DestinationKind) -> click.Command:
    @click.command()
    @click.argument("place", metavar="PATH")
    @click.option("--leave-keys", is_flag=True, help="Even if its key store can't be removed.")
    @yes_option
    @with_call
    def retire(call: Call, place: str, leave_keys: bool, yes: bool) -> None:
        """Stop writing there, and remove its copy of the key store, so that no erasure waits."""
        prepare(any_address=True)
        actor = call.find_actor(catch_up=False) if call.email else SHELL
        destination = find_destination(kind, place, actor=actor)
        call.make_sure("RETIRE", yes=yes)
        retire_destination(destination, leave_keys=leave_keys, actor=actor)
        said = "Destroy its key store yourself." if leave_keys else "It no longer has the keys."
        call.show({"retired": destination.id}, f"Retired. {said}")

    return retire
