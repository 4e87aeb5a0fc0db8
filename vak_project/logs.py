"""Logging that can't leak content."""

import logging
import traceback
from typing import Any

from lifecycle.errors import Damaged, StoreRefused


class ContentFreeFormatter(logging.Formatter):
    """Gives an exception's type and frames but not its message, which may quote a user's text."""

    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        if request := getattr(record, "request", None):
            # A path can hold a sign-in secret or an item's id. Its route can't.
            route = getattr(getattr(request, "resolver_match", None), "route", "an unknown route")
            record.msg, record.args = "A request to %s failed", (route,)
        record.exc_text = None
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
