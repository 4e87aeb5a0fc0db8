"""Exports of any size in each format, with the fields that the services write."""

import json
import random
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID

from benchmarks import corpus

Json = dict[str, Any]
_START = 1_600_000_000
_CHAT_LENGTH = 50
_A_DAY = 2000
_AUTHORS = 50


class Said(NamedTuple):
    number: int
    text: str
    author: int

    @property
    def seconds(self) -> int:
        return _START + self.number * 86_400 // _A_DAY

    @property
    def time(self) -> str:
        return datetime.fromtimestamp(self.seconds, UTC).isoformat()

    @property
    def uuid(self) -> str:
        return str(UUID(int=self.number + 1))

    def role(self, first: str = "user", second: str = "assistant") -> str:
        return second if self.number % 2 else first


def _messages() -> Iterator[Said]:
    """Each is a paragraph of prose, so that the formats differ only in what they put around it."""
    texts = [one["content"] for chat in corpus.prose(2500).conversations for one in chat]
    draw = random.Random(0)
    for number in count():
        yield Said(number, draw.choice(texts), draw.randrange(_AUTHORS))


def _groups(size: int) -> Iterator[list[Said]]:
    messages = _messages()
    while True:
        yield [*islice(messages, size)]


def _fill(path: Path, size: int, values: Iterable[Json], around: str = "[\0]") -> Path:
    before, after = around.split("\0")
    with path.open("w") as file:
        written = file.write(before)
        for number, value in enumerate(values):
            written += file.write("," * bool(number) + json.dumps(value) + "\n")
            if written >= size:
                break
        file.write(after)
    return path


def openai(folder: Path, size: int) -> Path:
    chats = (
        {"messages": [{"role": one.role(), "content": one.text} for one in chat], "n": n}
        for n, chat in enumerate(_groups(_CHAT_LENGTH))
    )
    return _fill(folder / "chats.json", size, chats)


def sharegpt(folder: Path, size: int) -> Path:
    chats = (
        {"conversations": [{"from": one.role("human", "gpt"), "value": one.text} for one in chat]}
        for chat in _groups(_CHAT_LENGTH)
    )
    return _fill(folder / "sharegpt.json", size, chats)


def chatgpt(folder: Path, size: int) -> Path:
    def node(one: Said, chat: list[Said], at: int) -> Json:
        message = {
            "id": one.uuid,
            "author": {"role": one.role(), "name": None, "metadata": {}},
            "create_time": one.seconds + 0.25,
            "update_time": None,
            "content": {"content_type": "text", "parts": [one.text]},
            "status": "finished_successfully",
            "end_turn": True,
            "weight": 1.0,
            "metadata": {"model_slug": "gpt-4o", "request_id": one.uuid, "timestamp_": "absolute"},
            "recipient": "all",
            "channel": None,
        }
        parent, children = chat[at - 1].uuid if at else None, chat[at + 1 : at + 2]
        links = {"parent": parent, "children": [child.uuid for child in children]}
        return {"id": one.uuid, "message": message, **links}

    chats = (
        {
            "title": chat[0].text[:40],
            "create_time": chat[0].seconds,
            "update_time": chat[-1].seconds,
            "mapping": {one.uuid: node(one, chat, at) for at, one in enumerate(chat)},
            "current_node": chat[-1].uuid,
            "conversation_id": chat[0].uuid,
        }
        for chat in _groups(_CHAT_LENGTH)
    )
    return _fill(folder / "conversations.json", size, chats)


def claude(folder: Path, size: int) -> Path:
    def message(one: Said) -> Json:
        times = {"start_timestamp": one.time, "stop_timestamp": one.time}
        return {
            "uuid": one.uuid,
            "text": one.text,
            "content": [{**times, "type": "text", "text": one.text, "citations": []}],
            "sender": one.role("human"),
            "created_at": one.time,
            "updated_at": one.time,
            "attachments": [],
            "files": [],
        }

    chats = (
        {
            "uuid": chat[0].uuid,
            "name": chat[0].text[:40],
            "created_at": chat[0].time,
            "updated_at": chat[-1].time,
            "account": {"uuid": str(UUID(int=0))},
            "chat_messages": [*map(message, chat)],
        }
        for chat in _groups(_CHAT_LENGTH)
    )
    return _fill(folder / "conversations.json", size, chats)


def slack(folder: Path, size: int) -> Path:
    def message(one: Said) -> Json:
        section = {"type": "rich_text_section", "elements": [{"type": "text", "text": one.text}]}
        return {
            "type": "message",
            "user": f"U{one.author:08}",
            "ts": f"{one.seconds}.000100",
            "client_msg_id": one.uuid,
            "text": one.text,
            "team": "T00000001",
            "user_profile": {"real_name": f"Person {one.author}", "name": f"p{one.author}"},
            "blocks": [{"type": "rich_text", "block_id": "a1", "elements": [section]}],
        }

    (folder / "general").mkdir()
    (folder / "channels.json").write_text('[{"id": "C00000001", "name": "general"}]')
    for day in _groups(_A_DAY):
        path = _fill(folder / "general" / f"{day[0].time[:10]}.json", size, map(message, day))
        if (size := size - path.stat().st_size) <= 0:
            break
    return folder


def telegram(folder: Path, size: int) -> Path:
    messages = (
        {
            "id": one.number + 1,
            "type": "message",
            "date": one.time[:19],
            "date_unixtime": str(one.seconds),
            "from": f"Person {one.author}",
            "from_id": f"user{one.author + 1}",
            "text": one.text,
            "text_entities": [{"type": "plain", "text": one.text}],
        }
        for one in _messages()
    )
    around = '{"name": "General", "type": "private_supergroup", "id": 1, "messages": [\0]}'
    return _fill(folder / "result.json", size, messages, around)


def discord(folder: Path, size: int) -> Path:
    messages: Iterator[Json] = (
        {
            "id": str(10**17 + one.number),
            "type": "Default",
            "timestamp": one.time,
            "timestampEdited": None,
            "callEndedTimestamp": None,
            "isPinned": False,
            "content": one.text,
            "author": {
                "id": str(10**16 + one.author),
                "name": f"p{one.author}",
                "discriminator": "0000",
                "nickname": f"Person {one.author}",
                "color": None,
                "isBot": False,
                "avatarUrl": f"https://cdn.example/avatars/{one.author}.png?size=512",
            },
            **{name: [] for name in ("attachments", "embeds", "stickers", "reactions", "mentions")},
        }
        for one in _messages()
    )
    around = (
        '{"guild": {"id": "1", "name": "Shop"}, '
        '"channel": {"id": "2", "type": "GuildTextChat", "name": "general"}, "messages": [\0]}'
    )
    return _fill(folder / "general.json", size, messages, around)


def bundle(folder: Path, size: int) -> Path:
    def line(chat: list[Said]) -> Json:
        person = f"person-{chat[0].author}"
        ids = [f"msg_{one.number:028x}" for one in chat]
        return {
            "id": f"conv_{UUID(chat[0].uuid).hex}",
            "people": [person],
            "state": "active",
            "created_at": chat[0].time,
            "metadata": {},
            "messages": [
                {"role": one.role(), "content": one.text, "id": own}
                for one, own in zip(chat, ids, strict=True)
            ],
            "turns": [
                {"id": own, "at": one.time, "person": person}
                for one, own in zip(chat, ids, strict=True)
            ],
        }

    return _fill(folder / "bundle.json", size, map(line, _groups(_CHAT_LENGTH)))


# Each writes about so many bytes into an empty folder, and gives the path to import. A channel
# is one conversation, however large.
FORMATS: dict[str, Callable[[Path, int], Path]] = {
    "OpenAI messages": openai,
    "ShareGPT": sharegpt,
    "ChatGPT": chatgpt,
    "Claude": claude,
    "Slack": slack,
    "Telegram": telegram,
    "Discord": discord,
    "Vak's export": bundle,
}
