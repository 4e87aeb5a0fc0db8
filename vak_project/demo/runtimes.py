"""The example runtime, calling the API's views in this process, since no server need be up."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from django.test import RequestFactory

from lifecycle.access.actor import Actor
from lifecycle.access.revocations import revoke_token
from lifecycle.access.tokens import issue_token
from vak_project.api.middleware import answer
from vak_project.example_runtime import Refused, Runtime


@contextmanager
def runtime_of(agent: str, owner: Actor) -> Iterator[Runtime]:
    """Its token is revoked afterwards, and its deliveries go nowhere."""
    token, secret = issue_token(agent=agent, actor=owner)

    def send(method: str, path: str, body: bytes | None) -> bytes:
        headers = {"Authorization": f"Bearer {secret}"}
        response = answer(
            RequestFactory().generic(method, path, body or b"", "application/json", headers=headers)
        )
        if response.status_code >= 400:
            raise Refused(response.status_code, response.content.decode())
        return response.content

    with TemporaryDirectory() as folder:
        yield Runtime(Path(folder), send=send, deliver=lambda delivery: None)
    revoke_token(token.id, actor=owner)
