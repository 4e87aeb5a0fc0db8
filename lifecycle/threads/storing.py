"""Changing a thread's log. The caller holds its node's lock."""

from collections.abc import Iterable, Iterator, Mapping
from uuid import UUID

from django.db.models import Min

from lifecycle import clock, sql
from lifecycle.catalog import meters
from lifecycle.conversations.opening import Conversation
from lifecycle.ids import new_id
from lifecycle.threads.log import Block, Log, Part, open_log
from lifecycle.threads.models import Thread, ThreadBlock
from lifecycle.threads.records import Outline, Value
from lifecycle.threads.secrets import Secrets, wrap

# A read decrypts every block's outline, so single writes are merged once there are this many.
_LOOSE_WRITES = 32
_BLOCK_BYTES = 512 * 1024
# Reading a sealed block reads at most this many entries too.
_LATEST_ENTRIES = 512
# Roughly what a record takes before compression.
_RECORD_BYTES = 200

_CHARGE = meters.CHARGE.format(
    size="%(size)s",
    refusing="%(is_write)s",
    scopes="ARRAY(SELECT unnest(ARRAY[tenant_id, space_id, agent_id]) FROM node)",
)
_STORE = f"""
    WITH node AS (
        UPDATE lifecycle_node
        SET size = size + %(size)s, is_thread = true, revision = revision + 1, index_due = true,
            last_activity = greatest(last_activity, %(at)s),
            due_at = greatest(due_at, %(at)s::timestamptz + expire_days * interval '1 day')
        WHERE id = %(node)s RETURNING tenant_id, space_id, agent_id, id
    ), quota AS ({_CHARGE}), head AS (
        UPDATE lifecycle_thread
        SET generation = %(generation)s, key_ids = %(key_ids)s, wrapped = %(wrapped)s,
            length = %(length)s, merged = %(merged)s,
            value_count = %(value_count)s, list_count = %(list_count)s
        WHERE node_id = %(node)s
    )
    INSERT INTO lifecycle_threadblock
        (tenant_id, node_id, {", ".join(Block._fields)})
    SELECT tenant_id, id, {", ".join(f"%({field})s" for field in Block._fields)}
    FROM node RETURNING 1
"""
_HEAD_FIELDS = ("generation", "key_ids", "wrapped", "length", "merged", "value_count", "list_count")
_REMOVE = """
    DELETE FROM lifecycle_threadblock WHERE node_id = %s AND start >= %s
    RETURNING length(outline) + length(body)
"""


def start_log(conversation: Conversation, name: str) -> Log:
    secrets = Secrets(name)
    secrets.renew()
    log = Log(conversation, secrets, *wrap(secrets, conversation.keys), new_id())
    Thread.objects.create(
        tenant_id=conversation.place.tenant_id,
        node_id=conversation.id,
        **{field: getattr(log, field) for field in _HEAD_FIELDS},
    )
    return log


def append(
    log: Log, outline: Outline, values: dict[int, Value], said: int = 0, *, is_write: bool = True
) -> None:
    """`said` is how many entries the conversation has just been given.

    Only a write counts as activity, or can be refused for a quota.
    """
    _take_in_newcomers(log)
    before, log.length = log.conversation.length, log.length + 1
    block = log.pack(
        Part(log.length - 1, log.length, outline, values, range(before, before + said))
    )
    _store(log, block, block.size, is_write=is_write)
    if log.length - log.merged >= _LOOSE_WRITES:
        # The last merged block is taken in too, in case it has room.
        _replace(log, list(log.parts(max(0, log.merged - 1))))


def replace_all(log: Log, outline: Outline, values: Mapping[int, Value], *, is_write: bool) -> None:
    """Make these all that the log has."""
    _take_in_newcomers(log)
    log.generation = new_id()
    log.key_ids, log.wrapped = wrap(log.secrets, log.conversation.keys)
    log.length = len(values) + 1
    said = range(log.conversation.length)[-_LATEST_ENTRIES:]
    numbered = enumerate(sorted(values), 1)
    each = (Part(at, at + 1, Outline(), {n: values[n]}, said) for at, n in numbered)
    _replace(log, [Part(0, 1, outline, {}, said), *each], is_write=is_write)


def seal_log(conversation: Conversation) -> int:
    """Compress an idle thread's new blocks tightly, and give the bytes that this saved."""
    log = open_log(conversation)
    unsealed = ThreadBlock.objects.filter(node_id=conversation.id, is_sealed=False)
    if log is None or (start := unsealed.aggregate(first=Min("start"))["first"]) is None:
        return 0
    parts = list(log.parts(max(0, start - 1)))
    _take_in_newcomers(log)
    return _replace(log, parts, sealing=True)


def _take_in_newcomers(log: Log) -> None:
    if log.key_ids != b"".join(sorted(log.conversation.keys)):
        log.secrets.renew()
        log.key_ids, log.wrapped = wrap(log.secrets, log.conversation.keys)


def _replace(log: Log, parts: list[Part], *, is_write: bool = False, sealing: bool = False) -> int:
    freed = _remove(log.conversation.id, parts[0].start)
    blocks = [log.pack(part, sealing=sealing) for part in _joined(parts)]
    grown, log.merged = sum(block.size for block in blocks) - freed, log.length
    for block in blocks:
        _store(log, block, grown if block is blocks[0] else 0, is_write=is_write)
    return -grown


def _joined(parts: Iterable[Part]) -> Iterator[Part]:
    group: list[Part] = []
    size = 0
    for part in parts:
        own = sum(len(value.data) for value in part.values.values())
        own += _RECORD_BYTES * len(part.outline.records)
        if group and size + own > _BLOCK_BYTES:
            yield _as_one(group)
            group, size = [], 0
        group.append(part)
        size += own
    yield _as_one(group)


def _as_one(parts: list[Part]) -> Part:
    values = {number: value for part in parts for number, value in part.values.items()}
    outline = Outline.joined(part.outline for part in parts)
    said = range(parts[0].said.start, parts[-1].said.stop)[-_LATEST_ENTRIES:]
    return Part(parts[0].start, parts[-1].stop, outline, values, said)


def _remove(node_id: UUID, start: int) -> int:
    return sum(size for (size,) in sql.run(_REMOVE, [node_id, start]))


def _store(log: Log, block: Block, grown: int, *, is_write: bool) -> None:
    params = block._asdict() | {field: getattr(log, field) for field in _HEAD_FIELDS}
    params |= {"node": log.conversation.id, "size": grown, "is_write": is_write}
    with meters.refusing_over_quota():
        sql.run(_STORE, params | {"at": clock.now() if is_write else None})
