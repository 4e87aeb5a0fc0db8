import gc
import sys
from pathlib import Path

import click
from tqdm import tqdm

from lifecycle.ids import parse_id
from lifecycle.importers import history
from lifecycle.importers.importing import Choices, run_import
from lifecycle.importers.reports import remark_in_words
from lifecycle.importers.shape import Note, Problem, Split
from vak_project.cli.calls import Call, limit_option, printable, with_call
from vak_project.documents.imports import Import, ImportRunDocument


@click.command("import")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--person", metavar="ID", help="Whose the conversations are, where they don't say.")
@click.option("--agent", metavar="NAME", help="The agent that gets them. A new name creates it.")
@click.option("--space", metavar="NAME", help="The space that gets them. A new name creates it.")
@click.option(
    "--split",
    type=click.Choice([one.value for one in Split]),
    help="Cut each channel into a conversation a day or a month, which retention can end.",
)
@click.option("--dry-run", is_flag=True, help="Show the counts and what retention will do.")
@with_call
def import_(
    call: Call,
    path: Path,
    person: str | None,
    agent: str | None,
    space: str | None,
    split: str | None,
    dry_run: bool,
) -> None:
    """Import an export of ChatGPT, Claude, Slack, Telegram, Discord or Vak, or ShareGPT or OpenAI
    messages. PATH is a ZIP archive, a folder or a file.

    What is already here, or was erased, is skipped. A bad record is reported and the rest are
    stored; the exit status is then 1.
    """
    # A batch is many small objects and no cycles, which the collector would walk over and over.
    gc.set_threshold(200_000)
    actor = call.actor
    choices = Choices(person, agent, space, Split(split) if split else None, dry_run)
    # Into a pipe or a file, the bar is drawn seldom.
    interval = 0.1 if sys.stderr.isatty() else 10
    doing = "Reading" if dry_run else "Importing"
    with tqdm(unit="B", unit_scale=True, desc=doing, mininterval=interval) as bar:

        def tell(remark: Problem | Note) -> None:
            bar.write(printable(remark_in_words(remark)), sys.stderr)

        for report in run_import(path, choices, on_remark=tell, actor=actor):
            bar.total = report.size
            bar.update(report.read - bar.n)
    call.show(Import.of(report), report.sentences())
    if report.failed:
        raise click.exceptions.Exit(1)


@click.group()
def imports() -> None:
    """List imports with their counts, and stop one."""


@imports.command("list")
@limit_option
@with_call
def list_(call: Call, limit: int) -> None:
    """List those of the last 90 days, newest first."""
    runs = list(history.list_imports(actor=call.actor)[: limit or None])
    call.show_table(
        ImportRunDocument.list_of(runs, call.actor),
        ("id", "created_at", "status", "counts"),
        "There is none.",
        ({"counts": history.in_words(one)} for one in runs),
    )


@imports.command()
@click.argument("import_id", metavar="ID")
@with_call
def stop(call: Call, import_id: str) -> None:
    """Stop one that is running. What it has stored stays."""
    run = history.stop_import(parse_id(import_id), actor=call.actor)
    call.show(ImportRunDocument.of(run, call.actor), f"It is {run.status}.")
