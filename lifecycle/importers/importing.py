"""Importing a file, or a folder of them."""

from collections.abc import Callable, Iterable
from pathlib import Path

from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.models import Place
from lifecycle.importers.reading import read_export
from lifecycle.importers.shape import Incoming, Options, Problem
from lifecycle.importers.writer import Totals, Writer
from lifecycle.people.identities import normalise
from lifecycle.tenants.directory import provide_agent, provide_space
from lifecycle.tenants.models import DEFAULT_SPACE

_BATCH_CONVERSATIONS = 1000
_BATCH_BYTES = 8 * 1024 * 1024


def import_files(
    paths: Iterable[Path],
    *,
    person: str | None = None,
    agent: str | None = None,
    space: str | None = None,
    on_problem: Callable[[Problem], None],
    on_progress: Callable[[int, int], object] = lambda *_: None,
    actor: Actor,
) -> Totals:
    """Store every good record that is new. `on_progress` gets the bytes read, and in all."""
    actor.require(Permission.IMPORT)
    person = None if person is None else normalise(person)
    writer = Writer(_place(agent, space, actor), actor)
    batch: list[Incoming] = []
    size = 0
    for path in paths:
        with read_export(path, Options(person)) as reading:
            for one in reading:
                on_progress(reading.done, reading.size)
                if isinstance(one, Problem):
                    on_problem(one)
                if not isinstance(one, Incoming):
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
