"""The `vak data` group. Its commands are in modules by subject."""

import click

from vak_project.cli import conversations, erasures, holds, operations

data = click.Group(
    "data",
    help="Read, search, trash, hold and erase data.",
    commands=[*conversations.COMMANDS, *erasures.COMMANDS, holds.hold, *operations.COMMANDS],
)
