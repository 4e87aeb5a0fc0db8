"""Small exports as each service writes them, and reading one without a database."""

import json
import zipfile
from dataclasses import dataclass

from lifecycle.importers.reading import read_export
from lifecycle.importers.shape import Incoming, Note, Options, Problem

NOON = 1_706_702_400  # 2024-01-31 12:00 UTC
DAY = 86_400


@dataclass
class Read:
    parts: list
    problems: list
    notes: str
    files: dict

    @property
    def items(self):
        return [item for part in self.parts for item in part.items]

    @property
    def turns(self):
        return [turn for part in self.parts for turn in part.turns]

    @property
    def ids(self):
        return list(dict.fromkeys(part.import_id for part in self.parts))

    @property
    def keys(self):
        return [(part.import_id, turn.key) for part in self.parts for turn in part.turns]

    @property
    def stored(self):
        return json.dumps([[part.items, part.details] for part in self.parts])

    def each(self, field):
        return [item.get(field) for item in self.items]


def read(path, **options):
    with read_export(path, Options(**options)) as reading:
        found = list(reading)
        assert reading.done == reading.size
        parts = [one for one in found if isinstance(one, Incoming)]
        files = {}
        for file in (file for part in parts for turn in part.turns or () for file in turn.files):
            with file.open() as stream:
                files[file.name] = stream.read()
    problems = [one for one in found if isinstance(one, Problem)]
    notes = "\n".join(one.message for one in found if isinstance(one, Note))
    return Read(parts, problems, notes, files)


def _bytes(content):
    return content if isinstance(content, bytes) else json.dumps(content, indent=1).encode()


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(_bytes(content))
    return path


def folder(path, files):
    for name, content in files.items():
        save(path / name, content)
    return path


def zipped(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, _bytes(content))
    return path


def node(parent, role, content, **more):
    if isinstance(content, str):
        content = {"content_type": "text", "parts": [content]}
    return {"parent": parent, "message": {"author": {"role": role}, "content": content, **more}}


def chatgpt(count=2, **nodes):
    nodes = nodes or {
        f"m{n}": node(f"m{n - 1}" if n else "root", "user", f"said {n}", create_time=NOON + n)
        for n in range(count)
    }
    mapping = {"root": {"message": None, "parent": None}, **nodes}
    return {"id": "c1", "title": "Trip", "create_time": NOON, "mapping": mapping}


def claude(count=2, account="a1"):
    messages = [
        {"uuid": f"m{n}", "sender": "human", "text": f"said {n}", "created_at": "2024-01-31T12:00Z"}
        for n in range(count)
    ]
    return {"uuid": "c1", "name": "Trip", "account": {"uuid": account}, "chat_messages": messages}


def slack_message(n, user="U1", **more):
    return {"type": "message", "user": user, "ts": f"{NOON + n}.000100", "text": f"said {n}"} | more


def slack(messages, name="general"):
    return {
        "channels.json": [{"id": "C1", "name": name}],
        "users.json": [{"id": "U1", "name": "ana", "real_name": "Ana"}],
        f"{name}/2024-01-31.json": messages,
    }


def telegram_message(n, **more):
    sender = {"from": "Ana", "from_id": "user1", "date_unixtime": str(NOON + n)}
    return {"id": n, "type": "message", "text": f"said {n}"} | sender | more


def telegram(count=2, messages=None, **more):
    messages = messages or [telegram_message(n) for n in range(count)]
    return {"name": "Trip", "type": "private_group", "id": 7, "messages": messages} | more


def discord_message(n, **more):
    author = {"id": "1", "name": "ana", "nickname": "Ana", "isBot": False}
    said = {"id": str(n), "type": "Default", "content": f"said {n}", "author": author}
    return said | {"timestamp": "2024-01-31T14:00:00.5+02:00"} | more


def discord(count=2, messages=None, kind="GuildTextChat"):
    return {
        "guild": {"id": "9", "name": "Club"},
        "channel": {"id": "7", "type": kind, "name": "trip"},
        "messages": messages or [discord_message(n) for n in range(count)],
        "messageCount": 12345,
    }


def bundled(count=2):
    at = "2024-01-31T12:00:00.000+00:00"
    return {
        "id": f"conv_{'0' * 31}1",
        "people": ["ana"],
        "metadata": {"title": "Trip"},
        "messages": [{"role": "user", "content": f"said {n}", "id": f"m{n}"} for n in range(count)],
        "turns": [{"id": f"m{n}", "at": at, "person": "ana"} for n in range(count)],
    }


def openai(count=2):
    return {"messages": [{"role": "user", "content": f"said {n}"} for n in range(count)]}


def sharegpt(count=2):
    return {"conversations": [{"from": "human", "value": f"said {n}"} for n in range(count)]}


WITH_IDS = [chatgpt, claude, telegram, discord, bundled]
EVERY = [*WITH_IDS, openai, sharegpt]
