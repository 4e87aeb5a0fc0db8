"""The `vak data` group. Its commands are in modules by subject."""

import click

from vak_project.cli import (
    catalog,
    erasures,
    exports,
    holds,
    labels,
    operations,
    people,
    reviews,
    storage,
)

data = click.Group(
    "data",
    help="Read, search, label, hold, export and erase data.",
    commands=[
        *catalog.COMMANDS,
        *erasures.COMMANDS,
        holds.hold,
        reviews.review,
        people.subjects_,
        *exports.COMMANDS,
        *labels.COMMANDS,
        *operations.COMMANDS,
        *storage.COMMANDS,
    ],
)
