"""The `vak data` group. Its commands are in modules by subject."""

import click

from vak_project.cli import (
    backups,
    catalog,
    erasures,
    exports,
    holds,
    keys,
    labels,
    operations,
    people,
    reviews,
    storage,
    syncing,
)

data = click.Group(
    "data",
    help="Read, search, label, hold, export and erase data.",
    commands=[
        *catalog.COMMANDS,
        *erasures.COMMANDS,
        holds.hold,
        keys.keys,
        backups.backup,
        syncing.sync,
        reviews.review,
        people.subjects_,
        *exports.COMMANDS,
        *labels.COMMANDS,
        *operations.COMMANDS,
        *storage.COMMANDS,
    ],
)
