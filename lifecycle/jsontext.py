"""JSON as Vak accepts and stores it."""

import re
from typing import Any

import msgspec

from lifecycle.errors import InvalidInput

MAX_DEPTH = 64
TOO_DEEP = f"JSON may nest at most {MAX_DEPTH} levels deep."

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")

Json = dict[str, Any]

decode = msgspec.json.Decoder().decode
encode = msgspec.json.Encoder().encode


def parse(data: bytes) -> Any:
    """Read JSON that came from outside."""
    try:
        value = decode(data)
    except RecursionError:
        raise InvalidInput(TOO_DEEP, code="too_deep") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InvalidInput(
            f"The body is not valid JSON in UTF-8, or has half of a surrogate pair: {error}",
            code="invalid_json",
        ) from None
    check_depth(value)
    return value


def check_depth(value: Any) -> None:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return
    raise InvalidInput(TOO_DEEP, code="too_deep")


def check_text(text: str, what: str, longest: int) -> str:
    """Refuse a name or short text that is blank, too long, or not Unicode."""
    text = text.strip()
    if not text:
        raise InvalidInput(f"The {what} can't be empty.", param=what)
    if len(text) > longest:
        raise InvalidInput(f"The {what} may have at most {longest} characters.", param=what)
    if _NOT_TEXT.search(text):
        raise InvalidInput(f"The {what} has a NUL or is not valid Unicode.", param=what)
    return text
