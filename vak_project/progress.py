"""Answering with a line of JSON for each step of long work, for the API and the pages alike."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import TypeVar

from django.http import HttpRequest, StreamingHttpResponse

from lifecycle.jsontext import encode

LINES = "application/x-ndjson"
Step = TypeVar("Step")


def wants_lines(request: HttpRequest) -> bool:
    return LINES in request.headers.get("Accept", "")


def lines_response(
    steps: Generator[Step, None, None],
    shown: Callable[[Step], object],
    failure: Callable[[Exception], object],
) -> StreamingHttpResponse:
    """What fails before the first step is raised. After it, `failure` gives the last line."""

    def lines() -> Iterator[bytes]:
        with closing(steps):
            first = next(steps)
            yield b""
            try:
                yield encode(shown(first)) + b"\n"
                for step in steps:
                    yield encode(shown(step)) + b"\n"
            except Exception as error:
                yield encode(failure(error)) + b"\n"

    started = lines()
    next(started)
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(started, content_type=LINES, headers=headers)
