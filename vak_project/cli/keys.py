"""The `vak data keys` group."""

from pathlib import Path
from typing import TextIO

import click
from django.conf import settings

from erasure.backups import recovery
from lifecycle.keystore import custody
from lifecycle.keystore.escrow import issue_escrow
from lifecycle.keystore.root_backends import NOTES, Backend
from lifecycle.keystore.rotation import start_rotation
from lifecycle.keystore.signing import public_key_pem
from lifecycle.phrases import counted
from reconciler.controls import finish_rotation
from vak_project.cli.calls import Call, with_call, yes_option
from vak_project.cli.escrow import escrow_option, passphrase, passphrase_option, root_key_from
from vak_project.cli.streams import explained, save
from vak_project.documents.backups import KeysDocument, RotationDocument
from vak_project.server.install import prepare, start_stores
from vak_project.server.keymove import move_key_store
from vak_project.server.supervisor import while_stopped


@click.group()
def keys() -> None:
    """Rotate, escrow, move and recover keys."""


@keys.command()
@with_call
def status(call: Call) -> None:
    """Show where the root key is, the last rotation, and the escrow bundles that were issued."""
    found = custody.key_status(actor=call.actor)
    lines = [
        f"Root key: {found.root_backend.label}. {found.root_note}",
        f"Key store: {found.key_store}, with {found.live_keys:,} live keys of this tenant's.",
        f"Signing key: {found.signing_key_sha256[:16]}, since {found.signing_key_since:%Y-%m-%d}.",
        *(
            f"Rotation of {one.started_at:%Y-%m-%d}: {counted(one.rewrapped, 'key')}"
            + ("." if one.finished_at else " so far.")
            for one in found.rotations[:1]
        ),
        *(f"Escrow bundle issued on {one.issued_at:%Y-%m-%d}." for one in found.escrows),
    ]
    call.show(KeysDocument.of(found, call.actor), lines)


@keys.command()
@with_call
def public(call: Call) -> None:
    """Print the public key that checks receipts, and then each earlier one, as PEM."""
    prepare()
    pem = public_key_pem()
    call.show({"public_key": pem}, pem.rstrip())


@keys.command()
@click.option("--wait", is_flag=True, help="Carry it out now, in place of the worker.")
@with_call
def rotate(call: Call, wait: bool) -> None:
    """Replace the tenant's key-encryption key. Reads and writes go on meanwhile."""
    rotation, said = start_rotation(actor=call.actor), "Started. The worker wraps each key anew."
    if wait:
        finish_rotation(actor=call.actor)
        rotation.refresh_from_db()
        said = f"Wrapped {counted(rotation.rewrapped, 'key')} anew, and destroyed the old key."
    call.show(RotationDocument.of(rotation, call.actor), said)


@keys.command("rotate-signing")
@yes_option
@with_call
def rotate_signing(call: Call, yes: bool) -> None:
    """Replace the key that signs receipts. Old receipts still verify."""
    call.make_sure("ROTATE", yes=yes)
    custody.rotate_signing_key(actor=call.install_actor)
    said = "Replaced. Whoever checks new receipts needs the output of `vak data keys public` again."
    call.show({"public_key": public_key_pem()}, said)


@keys.command()
@click.option(
    "--to", type=click.Path(dir_okay=False, path_type=Path), required=True, help="A new file."
)
@passphrase_option
@with_call
def escrow(call: Call, to: Path, passphrase_file: TextIO | None) -> None:
    """Seal the root key with a passphrase. No backup opens on another machine without this."""
    with explained(to, "written"):
        is_new = not to.exists() and to.resolve().parent.is_dir()
    if not is_new or to.resolve().is_relative_to(settings.VAK_HOME.path):
        raise click.UsageError("--to must be a new file, in a folder outside VAK_HOME.")
    words = passphrase(call, passphrase_file, is_new=True)
    issue_escrow(words, lambda file: save([file], to), actor=call.install_actor)
    said = f"Wrote {to}. Keep it, and its passphrase, off this machine and apart from the backups."
    call.show({"path": str(to)}, said)


@keys.command()
@click.argument("backend", type=click.Choice(Backend.values))
@click.option("--key", "kms_key", metavar="ID", help="For kms: a key's id, ARN or alias/NAME.")
@with_call
def root(call: Call, backend: str, kms_key: str | None) -> None:
    """Keep the root key in a file, the system's keychain, or AWS KMS."""
    custody.move_root_key(Backend(backend), kms_key, actor=call.install_actor)
    call.show({"root_backend": backend}, f"Moved. {NOTES[Backend(backend)]}")


@keys.command()
@click.option("--to", "url", metavar="URL", required=True, help="An empty PostgreSQL database.")
@yes_option
@with_call
def move(call: Call, url: str, yes: bool) -> None:
    """Move the key store from SQLite to PostgreSQL, and destroy the old file. Stop Vak first."""
    call.make_sure("MOVE", yes=yes)
    move_key_store(url, actor=call.install_actor)
    call.show(
        {"moved": True, "root_key_file": str(settings.ROOT_KEY_FILE)},
        [
            "Moved. Before running Vak again, set VAK_KEYSTORE_URL to that URL, and",
            "VAK_KEYSTORE_RETENTION_DAYS to how long that server's log and backups keep old rows.",
            f"The root key stays at VAK_ROOT_KEY_FILE={settings.ROOT_KEY_FILE}",
        ],
    )


@keys.command()
@click.option("--from", "url", metavar="PATH", required=True, help="A destination or a remote.")
@escrow_option(required=True)
@with_call
def recover(call: Call, url: str, escrow: Path, passphrase_file: TextIO | None) -> None:
    """Get a lost key store back from its copy, for a database that is whole."""
    secret = root_key_from(call, escrow, passphrase_file)
    start_stores()
    with while_stopped():
        lacking = recovery.recover_keys(url, secret)
    lines = [
        "Recovered. `vak data verify` names anything whose key was newer than that copy.",
        "Destroy any key store that you moved aside, since no erasure reaches it.",
    ]
    if lacking:
        lines.append(f"Only the database has its last {counted(lacking, 'decision')}. Back up now.")
    call.show({"recovered": True, "decisions_lacking": lacking}, lines)


@keys.command()
@click.confirmation_option(prompt="This shuts out the database at the old address. Go ahead?")
@with_call
def adopt(call: Call) -> None:
    """Pin the key store to the database's new address, and shut the old one out."""
    prepare(any_address=True)
    recovery.adopt(actor=call.find_actor(catch_up=False))
    call.show({"ok": True}, "The key store now serves this database only.")
