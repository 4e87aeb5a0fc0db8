import sys
from dataclasses import asdict
from pathlib import Path

import click
from tqdm import tqdm

from lifecycle.importers.importing import import_files
from lifecycle.importers.shape import Problem
from lifecycle.phrases import counted
from vak_project.cli.calls import Call, printable, with_call

# --json lists this many bad records. Standard error has them all.
_PROBLEMS_LISTED = 1000


@click.command("import")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--person", metavar="ID", help="Whose the conversations are, where they don't say.")
@click.option("--agent", metavar="NAME", help="The agent that gets them. A new name creates it.")
@click.option("--space", metavar="NAME", help="The space that gets them. A new name creates it.")
@with_call
def import_(
    call: Call, path: Path, person: str | None, agent: str | None, space: str | None
) -> None:
    """Import OpenAI chat messages from a JSON Lines file, a JSON array, or a folder of them.

    What is already here, or was erased, is skipped. A bad record is reported and the rest are
    stored; the exit status is then 1.
    """
    actor = call.actor
    problems: list[Problem] = []
    failed = 0
    # Into a pipe or a file, the bar is drawn seldom.
    interval = 0.1 if sys.stderr.isatty() else 10
    with tqdm(unit="B", unit_scale=True, desc="Importing", mininterval=interval) as bar:

        def report(problem: Problem) -> None:
            nonlocal failed
            failed += 1
            problems.extend([problem][: _PROBLEMS_LISTED - len(problems)])
            bar.write(
                printable(f"{problem.file}, line {problem.line}: {problem.message}"), sys.stderr
            )

        def advance(done: int, size: int) -> None:
            bar.total = size
            bar.update(done - bar.n)

        totals = import_files(
            [path],
            person=person,
            agent=agent,
            space=space,
            on_problem=report,
            on_progress=advance,
            actor=actor,
        )
    people = counted(totals.people, "new person", "new people")
    lines = [
        f"Imported {counted(totals.conversations, 'conversation')} with "
        f"{counted(totals.messages, 'message')} and {people}."
    ]
    if totals.skipped:
        lines.append(f"Skipped {totals.skipped:,} already here or erased.")
    if failed:
        lines.append(f"Could not read {counted(failed, 'record')}.")
    listed = [{**one._asdict(), "file": printable(one.file)} for one in problems]
    call.show(asdict(totals) | {"failed": failed, "problems": listed}, lines)
    if failed:
        raise click.exceptions.Exit(1)
