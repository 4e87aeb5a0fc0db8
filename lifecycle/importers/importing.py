"""Importing an export: reading it, and handing it to the writer in batches."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.models import Place
from lifecycle.errors import InvalidInput, NotFound, TooLarge
from lifecycle.importers.attachments import store_attachment
from lifecycle.importers.origins import Origins
from lifecycle.importers.reading import read_export
from lifecycle.importers.reports import Report
from lifecycle.importers.shape import File, Incoming, Note, Options, Problem, Split
from lifecycle.importers.splits import Splits
from lifecycle.importers.writer import Writer
from lifecycle.people.identities import normalise
from lifecycle.tenants.directory import find, provide_agent, provide_space
from lifecycle.tenants.models import DEFAULT_SPACE, Agent, Space

_BATCH_CONVERSATIONS = 1000
_BATCH_BYTES = 8 * 1024 * 1024


class Choices(NamedTuple):
    # Whose the conversations are, where they don't say.
    person: str | None = None
    # A new name creates the agent or the space.
    agent: str | None = None
    space: str | None = None
    split: Split | None = None
    dry_run: bool = False


def run_import(
    source: Path | File,
    choices: Choices,
    *,
    on_remark: Callable[[Problem | Note], object] = lambda _: None,
    actor: Actor,
) -> Generator[Report, None, None]:
    """Store every good record that is new, giving the same report again as it changes.

    What is refused as a whole is refused before the first. Stopping early loses nothing stored.
    """
    actor.require(Permission.IMPORT)
    person = None if choices.person is None else normalise(choices.person)
    with read_export(source, Options(person, choices.split)) as reading:
        place = (_supposed_place if choices.dry_run else _place)(choices, actor)
        writer, splits = Writer(place, actor), Splits(actor.tenant_id, choices.split)
        origins = Origins(actor.tenant_id)
        report = Report(choices.dry_run, writer.tally.totals, writer.tally.forecast)

        def remark(one: Problem | Note) -> None:
            report.take(one)
            on_remark(one)

        def store(batch: Sequence[Incoming]) -> Iterator[Report]:
            if choices.dry_run:
                writer.rehearse(batch)
                return
            splits.remember()
            origins.remember()
            for waiting in writer.write(batch):
                try:
                    report.totals.files += store_attachment(waiting, actor)
                except (InvalidInput, TooLarge) as error:
                    remark(Problem(waiting.attached.file.name, 0, str(error)))
                yield report

        report.size = reading.size
        yield report
        name = source.name if isinstance(source, File) else str(source)
        for batch in _batches(origins.checked(splits.checked(reading, name)), remark):
            yield from store(batch) if batch else ()
            report.read, report.size = reading.done, reading.size
            report.retention = writer.tally.forecast
            yield report
    report.finished = True
    yield report


def _batches(
    found: Iterator[Incoming | Problem | Note], remark: Callable[[Problem | Note], None]
) -> Iterator[list[Incoming]]:
    """The same list each time, so that memory holds one batch and not two."""
    batch: list[Incoming] = []
    size = 0
    for one in found:
        if not isinstance(one, Incoming):
            remark(one)
            continue
        batch.append(one)
        size += one.size
        if len(batch) == _BATCH_CONVERSATIONS or size >= _BATCH_BYTES:
            yield batch
            batch.clear()
            size = 0
    yield batch


def _place(choices: Choices, actor: Actor) -> Place:
    name, space_name = choices.agent, choices.space
    agent = None if name is None else provide_agent(name, space_name, actor=actor)
    if agent and space_name is None:
        return Place(actor.tenant_id, agent.space_id, agent.id)
    space = provide_space(DEFAULT_SPACE if space_name is None else space_name, actor=actor)
    return Place(actor.tenant_id, space.id, agent.id if agent else None)


def _supposed_place(choices: Choices, actor: Actor) -> Place:
    """Without whatever the import would create, which would have no label of its own."""
    agent = space = None
    if choices.agent is not None:
        with suppress(NotFound):
            agent = find(Agent.objects.filter(tenant_id=actor.tenant_id), choices.agent)
    if agent and choices.space is None:
        return Place(actor.tenant_id, agent.space_id, agent.id)
    with suppress(NotFound):
        name = DEFAULT_SPACE if choices.space is None else choices.space
        space = find(Space.objects.filter(tenant_id=actor.tenant_id), name)
    return Place(actor.tenant_id, space.id if space else None, agent.id if agent else None)
