"""Options for an escrow bundle and its passphrase, which is never an argument."""

from collections.abc import Callable
from pathlib import Path
from typing import TextIO

import click

from lifecycle.errors import InvalidInput
from lifecycle.keystore.escrow import LARGEST_BUNDLE, open_escrow
from vak_project.cli.calls import Call, Command, existing_file, together

passphrase_option = click.option(
    "--passphrase-file",
    type=click.File(encoding="utf-8-sig"),
    help="Its first line is the passphrase, and - is standard input. At a terminal, Vak asks.",
)


def escrow_option(*, required: bool) -> Callable[[Command], Command]:
    bundle = click.option(
        "--escrow", type=existing_file, required=required, help="From `vak data keys escrow`."
    )
    return together(bundle, passphrase_option)


def passphrase(call: Call, file: TextIO | None, *, is_new: bool = False) -> str:
    if file is None and not call.can_ask:
        raise click.UsageError("Give the passphrase with --passphrase-file.")
    if file is None:
        return str(click.prompt("Passphrase", hide_input=True, confirmation_prompt=is_new))
    try:
        return file.readline(4096).rstrip("\r\n")
    except UnicodeDecodeError:
        raise InvalidInput("The passphrase's file must be UTF-8.") from None


def root_key_from(call: Call, bundle: Path, passphrase_file: TextIO | None) -> bytes:
    with bundle.open("rb") as file:
        return open_escrow(file.read(LARGEST_BUNDLE), passphrase(call, passphrase_file))
