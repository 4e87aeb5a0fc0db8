"""An API client that sends each request again until it is answered, as a careful agent would."""

import http.client
import json
import time
from collections import Counter
from contextlib import closing
from itertools import count
from urllib.parse import urlsplit
from uuid import uuid4

PATIENCE = 240


class Caller:
    """It takes the servers in turn. `failures` counts what it had to retry after."""

    def __init__(self, servers, token, failures=None):
        self.servers, self.token, self._turns = servers, token, count()
        self.failures = Counter() if failures is None else failures

    def ask(self, method, path, body=None, **headers):
        """Give the status, and the body, parsed if it is JSON."""
        data = body if isinstance(body, bytes | None) else json.dumps(body)
        headers |= {"Authorization": f"Bearer {self.token}", "Idempotency-Key": uuid4().hex}
        give_up = time.monotonic() + PATIENCE
        while True:
            try:
                status, answer = self._send(method, f"/v1/{path}", data, headers)
                if status < 500:
                    return status, answer
                failure = f"{status} {answer['error']['code']}"
            except (OSError, http.client.HTTPException):
                failure = "no answer"
            self.failures[failure] += 1
            assert time.monotonic() < give_up, f"{method} {path}: {failure}"
            time.sleep(0.2)

    def _send(self, *request):
        server = self.servers[next(self._turns) % len(self.servers)]
        place = urlsplit(server.url).netloc
        with closing(http.client.HTTPConnection(place, timeout=PATIENCE)) as connection:
            connection.request(*request)
            response = connection.getresponse()
            is_json, data = "json" in response.headers.get("Content-Type", ""), response.read()
            return response.status, json.loads(data) if is_json and data else data

    def must(self, method, path, body=None, **headers):
        status, answer = self.ask(method, path, body, **headers)
        assert status < 300, (method, path, answer)
        return answer

    def get(self, path):
        return self.must("GET", path)

    def post(self, path, body=None, **headers):
        return self.must("POST", path, body, **headers)

    def status(self, path):
        return self.ask("GET", path)[0]

    def listed(self, path):
        page = self.get(path)
        yield from page["data"]
        while page["has_more"]:
            page = self.get(f"{path}?after={page['last_id']}")
            yield from page["data"]

    def talk(self, text, person=None):
        body = {"items": [{"role": "user", "content": text}]}
        return self.post("conversations", body, **{"Vak-Person": person} if person else {})["id"]

    def texts(self, chat):
        items = self.get(f"conversations/{chat}/items?order=asc")["data"]
        return [item["content"][0]["text"] for item in items]

    def confirmation(self, scope):
        preview = self.post("data/erasure/preview", {"scope": scope})
        return {"scope": scope, "confirm_digest": preview["confirm_digest"]}
