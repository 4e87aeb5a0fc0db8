"""Keep a turn in Vak with the standard library alone.

VAK_URL=http://127.0.0.1:8000 VAK_TOKEN=... python plain_http.py PERSON TEXT [CONVERSATION]
"""

import json
import os
import sys
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen


def post(route: str, body: object, person: str) -> Any:
    headers = {
        "Authorization": f"Bearer {os.environ['VAK_TOKEN']}",
        "Content-Type": "application/json",
        # The turn goes under this person's key. The prefix lets the name be any text.
        "Vak-Person": "UTF-8''" + quote(person),
    }
    request = Request(f"{os.environ['VAK_URL']}/v1/{route}", json.dumps(body).encode(), headers)
    with urlopen(request, timeout=30) as answer:
        return json.load(answer)


def keep(person: str, text: str, conversation: str | None = None) -> str:
    """Give the id to use for the next turn."""
    body = {"items": [{"role": "user", "content": text}]}
    if conversation:
        try:
            post(f"conversations/{conversation}/items", body, person)
            return conversation
        except HTTPError as refusal:
            refusal.close()
            # It was trashed or erased. Start afresh, and don't send the old turns again.
            if refusal.code not in (404, 410):
                raise
    return str(post("conversations", body, person)["id"])


if __name__ == "__main__":
    print(keep(*sys.argv[1:]))
