"""Logging that can't leak content, as text or as JSON."""

import json
import logging
import traceback
from datetime import UTC, datetime
from typing import Any

from lifecycle.errors import Damaged, StoreRefused, VakError


def route_of(request: object) -> str:
    """A path can hold a sign-in secret or an item's id. Its route can't."""
    return getattr(getattr(request, "resolver_match", None), "route", "an unknown route")


class ContentFreeFormatter(logging.Formatter):
    """Gives an exception's type and frames but not its message, which may quote a user's text."""

    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        if request := getattr(record, "request", None):
            record.msg, record.args = "A request to %s failed", (route_of(request),)
        record.exc_text = None
        return self.render(record)

    def render(self, record: logging.LogRecord) -> str:
        return super().format(record)

    def formatException(self, ei: Any) -> str:  # noqa: N802
        error, lines, seen = ei[1], [], set()
        while error is not None and id(error) not in seen:
            seen.add(id(error))
            message = f": {error}" if isinstance(error, Damaged | StoreRefused) else ""
            lines += [
                *traceback.format_tb(error.__traceback__),
                f"{type(error).__name__}{message}\n",
            ]
            error = error.__cause__ or error.__context__
        return "".join(lines).rstrip()


class JsonFormatter(ContentFreeFormatter):
    """One object to a line, with any `fields` that the record was given."""

    def render(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            line |= {"error": type(error).__name__, "stack": self.formatException(record.exc_info)}
            if isinstance(error, VakError):
                line["code"] = error.code
        return json.dumps(line)
