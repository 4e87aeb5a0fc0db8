import os
import platform
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path

import click

from benchmarks import (
    backups,
    corpus,
    exports,
    files,
    governance,
    graphs,
    imports,
    measures,
    memories,
    replay,
    runs,
    stores,
    turns,
    vectors,
)
from benchmarks.daemons import NotInstalled
from benchmarks.histories import History, read_all
from benchmarks.memory_peer import offline_mem0
from benchmarks.peer import Peer
from benchmarks.scale import report as scale
from benchmarks.vak import Vak

PARTS = (
    "conversations",
    "mem0",
    "memories",
    "files",
    "recall",
    "stores",
    "backups",
    "runs",
    "imports",
    "langgraph",
    "scale",
)


@click.command()
@click.option(
    "--only",
    "parts",
    multiple=True,
    type=click.Choice(PARTS),
    default=PARTS,
    help="Run this part, and no others but those also given.",
)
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
@click.option(
    "--memories",
    "each",
    type=click.IntRange(100),
    default=1000,
    show_default=True,
    help="How many memories a person has.",
)
@click.option(
    "--megabytes",
    type=click.IntRange(1),
    default=100,
    show_default=True,
    help="How large an export of each format to import.",
)
@click.option(
    "--conversations",
    type=click.IntRange(10_000),
    default=1_000_000,
    show_default=True,
    help="How large the larger tenant of `scale` is. The smaller has a tenth as many.",
)
@click.option(
    "--keep",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="Keep the installs that `scale` builds in this folder, and use those that it has.",
)
@click.option(
    "--scale",
    "scale_kinds",
    multiple=True,
    type=click.Choice(scale.KINDS),
    default=scale.KINDS,
    help="Of `scale`, measure only this.",
)
@click.option(
    "--samples",
    envvar="SAMPLES",
    type=click.Path(file_okay=False, path_type=Path),
    default=Path(__file__).resolve().parents[2] / "shared" / "samples",
    help="The folder that holds `memory-benchmark`. Also read from SAMPLES.",
)
def main(
    parts: tuple[str, ...],
    messages: int,
    bulk: int,
    paths: tuple[Path, ...],
    each: int,
    megabytes: int,
    conversations: int,
    keep: Path | None,
    scale_kinds: tuple[str, ...],
    samples: Path,
) -> None:
    """Time Vak beside the Agents SDK's encrypted session and Mem0, each part on a new install."""
    os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"
    os.environ["LANGSMITH_TRACING_V2"] = "false"
    click.echo(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    if "conversations" in parts:
        _conversations(corpus.prose(messages), bulk)
        for path in paths:
            _conversations(corpus.recorded(path, messages), bulk)
    benchmark = samples / "memory-benchmark"
    histories = read_all(benchmark) if benchmark.is_dir() else []
    said = [chat.messages for one in histories for chat in one.chats]
    pool = corpus.sentences(said or corpus.prose(messages).conversations)
    texts = f"{len(pool):,} sentences of {'the samples' if said else 'prose'}"
    if "mem0" in parts:
        with _install() as (vak, folder), offline_mem0(folder / "mem0", vak) as mem0:
            rows = memories.beside_mem0(vak, mem0, pool, each)
            _report(f"{each:,} memories a person, from {texts}", rows)
            click.echo(f"\n{mem0.describe()}")
    if "memories" in parts:
        with _install() as (vak, _):
            sizes = memories.at_other_sizes(vak, pool, (each // 10, each * 10))
            _report(
                f"memories, from {texts}", chain(memories.erasing_sources(vak, pool, each), sizes)
            )
    if "files" in parts:
        with _install() as (vak, _):
            _report("files", files.measure(vak))
    if "runs" in parts:
        with _install() as (vak, _):
            _report("runs", runs.measure(vak))
    if "imports" in parts:
        _report(f"importing {megabytes:,} MB", _imports(megabytes))
    if "langgraph" in parts:
        prose = corpus.prose(2000).conversations
        repeated = graphs.repetitive(prose)
        for name, chats in (("prose", prose), ("the samples", said), ("one paragraph", repeated)):
            if chats:
                with _install() as (vak, _):
                    _report(f"LangGraph, on {name}", graphs.measure(vak, chats))
    if "recall" in parts:
        _recall(histories)
    if "stores" in parts:
        _stores(corpus.prose(messages), pool, bulk)
    for number in (messages, 4 * messages) if "backups" in parts else ():
        with _install() as (vak, folder):
            _report(
                f"backups of {number:,} messages",
                backups.measure(vak, corpus.prose(number), folder),
            )
    if "scale" in parts:
        click.echo(f"\nScale, from {texts}")
        with tempfile.TemporaryDirectory() as name:
            scale.run(keep or Path(name).resolve(), conversations, pool, scale_kinds)


@contextmanager
def _install(**settings: str) -> Iterator[tuple[Vak, Path]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        vak = Vak(folder / "home", **settings)
        try:
            vak.start()
            vak.require_durability()
            yield vak, folder
        finally:
            vak.stop()


def _conversations(chats: corpus.Corpus, bulk: int) -> None:
    with _install() as (vak, folder):
        peer = Peer(vak)
        rows = chain(
            measures.importing(vak, peer, chats, folder),
            measures.searching(vak, chats),
            measures.governing(vak),
            measures.erasing(vak, chats),
            turns.measure(vak, peer, chats, folder),
            governance.measure(vak, peer, chats, folder, bulk),
        )
        _report(chats.name, rows)
        peer.close()


def _imports(megabytes: int) -> Iterator[measures.Row]:
    for name in exports.FORMATS:
        with _install() as (vak, folder):
            yield from imports.measure(vak, name, folder, megabytes)


def _recall(histories: list[History]) -> None:
    if not histories:
        click.echo("\nRecall was not measured: --samples has no `memory-benchmark` folder.")
        return
    embed = vectors.local_model()
    with _install() as (vak, _):
        scores, counts = replay.replay_all(histories, partial(vak.call, "POST"), embed)
    click.echo("\n".join(["", *replay.table(scores), ""]))
    click.echo(", ".join(f"{number:,} {name}" for name, number in counts.items()))


def _stores(chats: corpus.Corpus, pool: list[str], bulk: int) -> None:
    try:
        with stores.running() as servers, _install(**servers.settings) as (vak, folder):
            with _install() as (plain, _):
                rows = stores.beside_none(vak, plain, chats, pool)
                _report("with every store on; the peer is Vak with none", rows)
            _report("with every store on", stores.erasing(vak, servers, chats, folder, bulk))
    except NotInstalled as error:
        click.echo(f"\nThe stores were not measured: {error}")


def _report(title: str, rows: Iterable[measures.Row]) -> None:
    click.echo(f"\n| {title} | Vak | peer | Vak is better by |\n|---|---|---|---|")
    for row in rows:
        click.echo(_line(row))


def _line(row: measures.Row) -> str:
    ours, versus = f"{row.vak:.{2 if row.vak < 20 and row.unit else 0}f} {row.unit}", "|"
    if row.peer:
        ratio = row.peer / row.vak
        versus = f"{row.peer:.2f} {row.unit} | {ratio:.{1 if ratio >= 1 else 2}f}x"
    return f"| {row.work} | {ours} | {versus} |"


main()
