"""Saving checkpoints and writes, and adding the messages in them to the conversation."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from msgspec import structs

from lifecycle import sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog import states
from lifecycle.conversations.entries import MAX_ITEMS, check_items
from lifecycle.conversations.opening import open_for_writing
from lifecycle.conversations.speakers import join, present_key
from lifecycle.conversations.writing import create_conversation, join_speaker
from lifecycle.errors import Conflict, Gone, InvalidInput, NotFound
from lifecycle.jsontext import Json
from lifecycle.threads import storing
from lifecycle.threads.log import Log
from lifecycle.threads.names import Names
from lifecycle.threads.records import Chain, Checkpoint, Outline, Value, Write
from lifecycle.threads.transcript import say


class Step(NamedTuple):
    """What one request saves. In it, -1 is the first of its own values or lists, -2 the second."""

    checkpoint: Checkpoint | None
    writes: list[Write]
    values: list[Value]
    lists: list[Chain]
    # The messages that are new in it, as conversation items.
    items: list[Json]
    # That of the log whose numbers it uses.
    generation: UUID | None = None
    # The conversation that the run read its state from. If that has ended, so has the run.
    continues: UUID | None = None
    # It comes from another checkpointer, which may have pruned its parent.
    is_copy: bool = False
    # The ids of those `items` that a subgraph was given as its input.
    handed: Collection[str] = ()

    def needs(self) -> set[tuple[str, str]]:
        """The checkpoints that must be there already."""
        found = {one.address for one in self.writes}
        if own := self.checkpoint:
            found.discard(own.address)
            if own.parent and not self.is_copy:
                found.add((own.ns, own.parent))
        return found


class Saved(NamedTuple):
    node_id: UUID
    generation: UUID
    # The numbers that its first value and its first list were given.
    first_value: int
    first_list: int


@sql.retrying_deadlocks
def save(name: str, step: Step, *, person: str | None = None, actor: Actor) -> Saved:
    """Only a first checkpoint starts a thread, so a run can't put back what was just erased."""
    actor.require(Permission.WRITE_CONTENT)
    names = Names(actor)
    if not (step.checkpoint or step.writes):
        raise InvalidInput("Send a `checkpoint` or `writes`.", param="checkpoint")
    for at in range(0, len(step.items), MAX_ITEMS):
        check_items(step.items[at : at + MAX_ITEMS])
    needs = step.needs()
    with transaction.atomic():
        if needs or step.continues:
            log = names.lock(names.find(name))
        else:
            log = _provide(names, name, step, person)
        conversation = log.conversation
        if step.continues not in (None, conversation.id) or not all(map(log.has, needs)):
            raise NotFound("This thread has no such checkpoint.", code="no_checkpoint")
        saved = Saved(conversation.id, log.generation, log.value_count, log.list_count)
        outline = _numbered(step, *saved[1:])
        log.value_count += len(step.values)
        log.list_count += len(step.lists)
        key = present_key(conversation, person, actor)
        if key is None:
            key = join_speaker(conversation, person, actor)
            conversation.keys[key.id.bytes] = key
        said = say(conversation, key, step.items, set(step.handed))
        storing.append(log, outline, dict(enumerate(step.values, saved.first_value)), said)
        names.note_runs(conversation, [step.checkpoint.run] if step.checkpoint else [])
    return saved


def delete_thread(name: str, *, actor: Actor) -> UUID | None:
    """Move it to the trash. Gives None if there is none."""
    with suppress(NotFound, Gone):
        return states.trash(Names(actor).find(name), actor=actor).id
    return None


def _provide(names: Names, name: str, step: Step, person: str | None) -> Log:
    names.reserve(name)
    try:
        return names.lock(names.find(name))
    except (NotFound, Gone) as error:
        if step.is_copy and error.code != "no_thread":
            raise  # Copying again must not bring back what was trashed or erased.
    _numbered(step, None, 0, 0)  # A step that is refused must leave no person and no key.
    node_id = create_conversation(person=person, actor=names.actor)
    conversation = open_for_writing(node_id, actor=names.actor)
    if not conversation.keys:
        key = join(names.tenant, conversation.place, node_id, None)
        conversation.keys[key.id.bytes] = key
    names.give(name, node_id)
    return storing.start_log(replace(conversation, is_thread=True), name)


def _numbered(step: Step, generation: UUID | None, value_count: int, list_count: int) -> Outline:
    """Give the step's own values and lists the log's next numbers."""

    def number(given: int, stored: int, own: int) -> int:
        if given < -own:
            raise InvalidInput("A negative number names nothing in this request.")
        if given >= 0 and (step.generation != generation or given >= stored):
            raise _stale()
        return given if given >= 0 else stored - 1 - given

    def value(given: int) -> int:
        return number(given, value_count, len(step.values))

    def chain(given: int, among: int = len(step.lists)) -> int:
        return number(given, list_count, among)

    outline = Outline()
    for at, one in enumerate(step.lists):
        base = None if one.base is None else chain(one.base, at)
        outline.lists[list_count + at] = Chain([*map(value, one.items)], base, one.keep)
    if own := step.checkpoint:
        values = {channel: value(given) for channel, given in own.values.items()}
        lists = {channel: chain(given) for channel, given in own.lists.items()}
        numbers = {"header": value(own.header), "metadata": value(own.metadata)}
        outline.records.append(structs.replace(own, values=values, lists=lists, **numbers))
    for write in step.writes:
        given = (chain if write.is_list else value)(write.value)
        outline.records.append(structs.replace(write, value=given))
    return outline


def _stale() -> Conflict:
    return Conflict("Those numbers no longer apply. Send the values.", code="stale_numbers")
