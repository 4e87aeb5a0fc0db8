"""A Slack channel from before the demo company had Vak."""

import io
import json
import zipfile
from collections import deque
from datetime import timedelta

from lifecycle import clock
from lifecycle.access.actor import Actor
from lifecycle.importers.importing import Choices, run_import
from lifecycle.importers.shape import File
from vak_project.demo.cast import History

_PEOPLE = {"U0MAREN": "Maren Holt", "U0FELIX": "Felix Marsh", "U0TOMAS": "Tomas Rivera"}
# Who wrote what, and whether it is in the first message's thread.
_MESSAGES = [
    ("U0FELIX", "The truing stand in bay two is out by a millimetre. Readings attached.", False),
    ("U0TOMAS", "That explains Tuesday's wheels. I'll redo both before they go out.", True),
    ("U0MAREN", "Order a new gauge. It costs less than one returned wheel.", True),
    ("U0TOMAS", "Who has the long 15 mm cone spanner?", False),
    ("U0FELIX", "Top drawer, bay one. Sorry.", False),
]
_READINGS = {"id": "F0READINGS", "name": "readings.csv", "mimetype": "text/csv"}


def history(owner: Actor) -> History:
    return [(40, lambda: deque(run_import(_export(), Choices(), actor=owner)))]


def _export() -> File:
    began = clock.now() - timedelta(days=9)
    times = [f"{began.timestamp() + 420 * n:.6f}" for n in range(len(_MESSAGES))]
    messages: list[dict[str, object]] = [
        {"type": "message", "user": user, "text": text, "ts": ts}
        | ({"thread_ts": times[0]} if is_reply else {})
        for (user, text, is_reply), ts in zip(_MESSAGES, times, strict=True)
    ]
    messages[0]["files"] = [_READINGS]
    users = [{"id": user, "real_name": name} for user, name in _PEOPLE.items()]
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("channels.json", json.dumps([{"id": "C0WORKSHOP", "name": "workshop"}]))
        archive.writestr("users.json", json.dumps(users))
        archive.writestr(f"workshop/{began:%Y-%m-%d}.json", json.dumps(messages))
        archive.writestr("__uploads/F0READINGS/readings.csv", "bay,offset_mm\n1,0.0\n2,1.1\n")
    data = packed.getvalue()
    return File("slack-export.zip", len(data), lambda: io.BytesIO(data))
