"""Conversations to measure with."""

import json
import random
import re
from collections.abc import Iterable
from itertools import cycle, islice
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any, NamedTuple

Message = dict[str, Any]


class Corpus(NamedTuple):
    name: str
    conversations: list[list[Message]]

    @property
    def messages(self) -> int:
        return sum(map(len, self.conversations))

    def text_bytes(self) -> int:
        return sum(len(json.dumps(m).encode()) for one in self.conversations for m in one)

    def write(self, path: Path) -> None:
        """One person to every five conversations."""
        with path.open("w") as file:
            for number, messages in enumerate(self.conversations):
                person = {"person": f"{self.name}-{number // 5}"}
                file.write(json.dumps({"messages": messages, "metadata": person}) + "\n")


def prose(messages: int) -> Corpus:
    """Chats of 50 messages, each a paragraph of Python's own manual, which every install has."""
    paragraphs = [" ".join(p.split()) for text in topics.values() for p in text.split("\n\n")]
    pool = sorted({paragraph for paragraph in paragraphs if len(paragraph) > 60})
    draw = random.Random(1)
    chats = [
        [
            {"role": "assistant" if n % 2 else "user", "content": text}
            for n, text in enumerate(draw.sample(pool, 50))
        ]
        for _ in range(messages // 50)
    ]
    return Corpus("prose", [_with_own_word(chat, n) for n, chat in enumerate(chats)])


def recorded(path: Path, messages: int) -> Corpus:
    """A JSON array of real conversations, repeated up to the size wanted."""
    real = [one.get("messages") or one["traj"] for one in json.loads(path.read_text())]
    count = max(1, messages * len(real) // sum(map(len, real)))
    chats = islice(cycle(real), count)
    return Corpus(path.stem, [_with_own_word(chat, n) for n, chat in enumerate(chats)])


def sentences(chats: Iterable[list[Message]]) -> list[str]:
    """Each distinct one of 8 to 40 words in these conversations."""
    texts = (" ".join(message["content"].split()) for chat in chats for message in chat)
    found = {one for text in texts for one in re.split(r"(?<=[.!?]) ", text)}
    return sorted(one for one in found if 8 <= len(re.findall(r"\w+", one)) <= 40)


def distinct(pool: list[str], number: int, seed: str) -> list[str]:
    """Sentences in a random order, and pairs of them once there are no more."""
    draw = random.Random(seed)
    texts = dict.fromkeys(draw.sample(pool, min(number, len(pool))))
    while len(texts) < number:
        texts[" ".join(draw.sample(pool, 2))] = None
    return list(texts)


def own_word(number: int) -> str:
    return f"ticket{number}"


def _with_own_word(chat: list[Message], number: int) -> list[Message]:
    """Make each conversation unlike the others, and give search something rare to find."""
    last = chat[-1]
    return [*chat[:-1], last | {"content": f"{last.get('content') or ''} {own_word(number)}"}]
