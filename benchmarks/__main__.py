import os
import platform
import tempfile
from itertools import chain
from pathlib import Path

import click

from benchmarks import corpus, governance, measures
from benchmarks.peer import Peer
from benchmarks.vak import Vak


@click.command()
@click.option("--messages", type=click.IntRange(1000), default=250_000, show_default=True)
@click.option(
    "--bulk",
    type=click.IntRange(100),
    default=10_000,
    show_default=True,
    help="How many conversations to label, export and erase at once.",
)
@click.option(
    "--corpus",
    "paths",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Also measure on this JSON array of chats with `messages` or `traj`.",
)
def main(messages: int, bulk: int, paths: tuple[Path, ...]) -> None:
    """Time Vak beside the Agents SDK's encrypted session, each corpus on a new install."""
    os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"
    click.echo(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    _report(corpus.prose(messages), bulk)
    for path in paths:
        _report(corpus.recorded(path, messages), bulk)


def _report(chats: corpus.Corpus, bulk: int) -> None:
    click.echo(f"\n| {chats.name} | Vak | peer | Vak is better by |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        vak = Vak(Path(folder).resolve() / "home")
        try:
            vak.start()
            peer = Peer(vak)
            for row in chain(
                measures.importing(vak, peer, chats, Path(folder)),
                measures.searching(vak, chats),
                measures.governing(vak),
                measures.erasing(vak, chats),
                measures.turns(vak, peer, chats, Path(folder)),
                governance.measure(vak, peer, chats, Path(folder), bulk),
            ):
                click.echo(_line(row))
            peer.close()
        finally:
            vak.stop()


def _line(row: measures.Row) -> str:
    ours, versus = f"{row.vak:.{2 if row.vak < 20 else 0}f} {row.unit}", "|"
    if row.peer:
        ratio = row.peer / row.vak
        versus = f"{row.peer:.2f} {row.unit} | {ratio:.{1 if ratio >= 1 else 2}f}x"
    return f"| {row.work} | {ours} | {versus} |"


main()
