"""Importing a file, or a folder of them."""

import io
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.models import Place
from lifecycle.errors import InvalidInput
from lifecycle.importers.openai_messages import read_conversations
from lifecycle.importers.shape import Incoming, Problem
from lifecycle.importers.writer import Totals, Writer
from lifecycle.people.identities import normalise
from lifecycle.tenants.directory import provide_agent, provide_space
from lifecycle.tenants.models import DEFAULT_SPACE

SUFFIXES = (".json", ".jsonl", ".ndjson")
_BATCH_CONVERSATIONS = 1000
_BATCH_BYTES = 8 * 1024 * 1024


def files_under(path: Path) -> list[Path]:
    """The file itself, or a folder's JSON files apart from hidden ones."""
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in SUFFIXES
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not files:
        raise InvalidInput(f"{path} has no file that ends in {', '.join(SUFFIXES)}.")
    return files


def import_files(
    files: Iterable[Path],
    *,
    person: str | None = None,
    agent: str | None = None,
    space: str | None = None,
    on_problem: Callable[[Problem], None],
    on_progress: Callable[[int], object] = lambda _: None,
    actor: Actor,
) -> Totals:
    """Store every good record that is new. `on_progress` is told of each further byte read."""
    actor.require(Permission.IMPORT)
    person = None if person is None else normalise(person)
    writer = Writer(_place(agent, space, actor), actor)
    batch: list[Incoming] = []
    size = 0
    for file in files:
        for one in _read(file, person, on_progress):
            if isinstance(one, Problem):
                on_problem(one)
                continue
            batch.append(one)
            size += one.size
            if len(batch) == _BATCH_CONVERSATIONS or size >= _BATCH_BYTES:
                writer.write(batch)
                batch, size = [], 0
    if batch:
        writer.write(batch)
    return writer.totals


def _place(agent_name: str | None, space_name: str | None, actor: Actor) -> Place:
    agent = None if agent_name is None else provide_agent(agent_name, space_name, actor=actor)
    if agent and space_name is None:
        return Place(actor.tenant_id, agent.space_id, agent.id)
    space = provide_space(DEFAULT_SPACE if space_name is None else space_name, actor=actor)
    return Place(actor.tenant_id, space.id, agent.id if agent else None)


def _read(
    path: Path, person: str | None, on_progress: Callable[[int], object]
) -> Iterator[Incoming | Problem]:
    done = 0
    try:
        # Bytes that aren't UTF-8 become lone surrogates, and so spoil only their own record.
        with io.TextIOWrapper(path.open("rb"), "utf-8-sig", errors="surrogateescape") as file:
            for one in read_conversations(file, str(path), person):
                yield one
                if file.seekable() and (read := file.buffer.tell()) > done:
                    on_progress(read - done)
                    done = read
    except OSError as error:
        yield Problem(str(path), 0, f"can't be read: {error.strerror}")
