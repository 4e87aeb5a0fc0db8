"""Memora and LongMemEval, read as conversations, the changes that each makes, and questions."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.corpus import Message

_ROLES = {"user_agent": "user", "ai_agent": "assistant"}


class Verb(Enum):
    # A new memory. It takes the place of one with the same subject, if there is one.
    ADD = auto()
    AMEND = auto()
    FORGET = auto()


class Change(NamedTuple):
    verb: Verb
    subject: str
    text: str
    # The subject of another memory that this one replaces.
    replaces: str | None = None


class Chat(NamedTuple):
    at: datetime
    messages: list[Message]
    changes: list[Change]


class Question(NamedTuple):
    task: str
    text: str
    # The subjects of the memories that answer it.
    relevant: set[str]
    # The dataset's own list of what must be gone, each as the end of a line of a memory.
    forgotten: list[str]


class History(NamedTuple):
    dataset: str
    person: str
    chats: list[Chat]
    questions: list[Question]


def read_all(folder: Path) -> list[History]:
    personas = sorted(one for one in (folder / "memora" / "weekly").iterdir() if one.is_dir())
    items = [one for path in sorted(folder.glob("longmemeval/*.json")) for one in _read(path)]
    return [*map(_memora, personas), *map(_longmemeval, items)]


def _memora(folder: Path) -> History:
    sessions = sorted(map(_read, folder.glob("conversations/*.json")), key=_number)
    changes = {_number(one): _change(one) for one in sessions if one["operation"]}
    chats = [
        Chat(
            # Its dates have no time, so the numbers order a day's.
            datetime.fromisoformat(one["date"]).replace(tzinfo=UTC) + timedelta(0, _number(one)),
            [{"role": _ROLES[t["speaker"]], "content": t["message"]} for t in one["conversation"]],
            [changes[_number(one)]] if one["operation"] else [],
        )
        for one in sessions
    ]
    questions = [
        Question(
            task,
            one["question"],
            {changes[number].subject for number in _cited(one["memory_evidence"])},
            [
                f"{_spaced(gone.get('field', ''))}: {gone['value']}"
                for gone in (one.get("forgetting_evidence") or {}).get("forgotten_items", [])
                if "value" in gone
            ],
        )
        for task, asked in _read(folder / f"evaluation_questions_{folder.name}.json")[
            "questions"
        ].items()
        for one in asked
    ]
    return History("Memora", folder.name, chats, questions)


def _change(session: Any) -> Change:
    operation, details = session["operation"], session["operation_details"]
    item, kind = details["item"], session["session_type"]
    verb = {"add": Verb.ADD, "update": Verb.AMEND, "delete": Verb.FORGET}[operation]
    if "content_data" in details:
        # A delete takes elements out of a document, and gives what is left of it.
        verb = Verb.ADD if operation == "add" else Verb.AMEND
        return Change(verb, item, _lines(details["content_data"]))
    if kind == "activity":
        name = item.get("description") or item.get("event_name") or _number(session)
        subject = f"{details['category']}/{name}/{item['created_at']}"
        return Change(verb, subject, _lines({"category": details["category"], **item}))
    topic = f"{kind}/{details['subcategory']}"
    if kind == "goal":
        return Change(verb, topic, _lines({"goal": details["subcategory"], "value": item}))
    # A changed mind is a new observation: of the same subject, or of one in place of another.
    text = _lines({name: details[name] for name in ("preference", "subcategory", "item")})
    replaces = f"{topic}/{details['old_item']}" if "old_item" in details else None
    return Change(verb if operation == "delete" else Verb.ADD, f"{topic}/{item}", text, replaces)


def _longmemeval(item: Any) -> History:
    """It labels no operations, so each turn of the user's is a memory.

    In a knowledge update, a later turn with the answer replaces the earlier one.
    """
    chats: list[Chat] = []
    answers: list[str] = []
    is_update = item["question_type"] == "knowledge-update"
    for date, turns in sorted(
        zip(item["haystack_dates"], item["haystack_sessions"], strict=True), key=lambda one: one[0]
    ):
        changes = []
        for number, turn in enumerate(turns):
            if turn["role"] == "user":
                subject, replaces = f"turn/{len(chats)}/{number}", None
                if turn.get("has_answer"):
                    replaces = answers.pop() if is_update and answers else None
                    answers.append(subject)
                changes.append(Change(Verb.ADD, subject, turn["content"], replaces))
        day, _, time = date.split()
        at = datetime.strptime(f"{day} {time}", "%Y/%m/%d %H:%M").replace(tzinfo=UTC)
        messages = [{"role": turn["role"], "content": turn["content"]} for turn in turns]
        chats.append(Chat(at, messages, changes))
    question = Question(item["question_type"], item["question"], set(answers), [])
    return History("LongMemEval", item["question_id"], chats, [question])


def _cited(evidence: Any) -> Iterator[int]:
    """The numbers of the conversations that it names, at any depth."""
    if isinstance(evidence, dict):
        for name, value in evidence.items():
            if name == "session_id":
                yield value
            else:
                yield from value if name == "session_history" else _cited(value)
    elif isinstance(evidence, list):
        for value in evidence:
            yield from _cited(value)


def _lines(fields: dict[str, Any]) -> str:
    """`name: value`, with a line for each element of a list. Identifiers are spelt as words."""
    return "\n".join(
        f"{_spaced(name)}: {one if ' ' in str(one) else _spaced(str(one))}"
        for name, value in fields.items()
        for one in (value if isinstance(value, list) else [value])
    )


def _spaced(identifier: str) -> str:
    return identifier.replace("_", " ")


def _number(session: Any) -> int:
    return int(session["session_id"])


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes())
