"""Streaming the records of a JSON array or of JSON Lines, with the line that each starts on."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, TextIO

from lifecycle.jsontext import TOO_DEEP

MAX_RECORD_CHARS = 128 * 1024 * 1024
_CHUNK = 1024 * 1024
_NOT_SPACE = re.compile(r"\S")
_NEXT_LINE = re.compile(r"\n")
_NEXT_UNINDENTED_LINE = re.compile(r"\n(?=[^\s\]}])")
_OPENS_INDENTED_RECORD = re.compile(r"\{[ \t]*\n")


class Record(NamedTuple):
    line: int
    value: Any = None
    problem: str | None = None


class _Unreadable(Exception):
    pass


class _Stream:
    """A window on a file, so that memory holds one record and not all of them."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._text = ""
        self._at = 0
        self.line = 1
        self._bad_number: str | None = None
        self._decode = json.JSONDecoder(
            parse_float=self._number, parse_constant=self._number
        ).raw_decode

    def peek(self) -> str:
        """The next character that isn't a space, or nothing at the end."""
        return self._text[self._at] if self.seek(_NOT_SPACE) else ""

    def seek(self, pattern: re.Pattern[str]) -> bool:
        while not (match := pattern.search(self._text, self._at)):
            self._move_to(max(self._at, len(self._text) - 1))
            if not self._read_more():
                return False
        self._move_to(match.start())
        return True

    def skip(self) -> None:
        self._move_to(self._at + 1)

    def skip_record(self) -> bool:
        """Pass a malformed record. False at the end of the file."""
        indented = _OPENS_INDENTED_RECORD.match(self._text, self._at)
        return self.seek(_NEXT_UNINDENTED_LINE if indented else _NEXT_LINE)

    def record(self) -> Record:
        line, self._bad_number = self.line, None
        value = self._value()
        if self._bad_number:
            return Record(line, problem=f"{self._bad_number} is not a number that JSON can hold")
        return Record(line, value)

    def _number(self, text: str) -> float:
        if not math.isfinite(number := float(text)):
            self._bad_number = text[:20]
        return number

    def _value(self) -> Any:
        while True:
            try:
                value, end = self._decode(self._text, self._at)
            except json.JSONDecodeError as error:
                # No token spans lines, so with a line break after it the error is real.
                cut_short = self._text.find("\n", error.pos) < 0
                if cut_short and len(self._text) - self._at > MAX_RECORD_CHARS:
                    raise _Unreadable(
                        f"the record is malformed, or over {MAX_RECORD_CHARS >> 20} MiB"
                    ) from None
                if not (cut_short and self._read_more()):
                    raise _Unreadable(f"not valid JSON ({error.msg})") from None
            except RecursionError:
                raise _Unreadable(TOO_DEEP) from None
            except ValueError as error:
                raise _Unreadable(str(error)) from None
            else:
                self._move_to(end)
                return value

    def _move_to(self, at: int) -> None:
        self.line += self._text.count("\n", self._at, at)
        self._at = at

    def _read_more(self) -> bool:
        rest = len(self._text) - self._at
        more = self._file.read(max(_CHUNK, rest))
        if more:
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)


def read_records(file: TextIO) -> Iterator[Record]:
    stream = _Stream(file)
    if stream.peek() == "[":
        try:
            yield from _array(stream)
        except _Unreadable as error:
            # Nothing marks where an array's next record starts.
            yield Record(stream.line, problem=f"{error}; the rest of the file was not read")
            return
    while stream.peek():
        line = stream.line
        try:
            yield stream.record()
        except _Unreadable as error:
            yield Record(line, problem=str(error))
            if not stream.skip_record():
                return


def _array(stream: _Stream) -> Iterator[Record]:
    stream.skip()
    while (next_character := stream.peek()) != "]":
        if not next_character:
            raise _Unreadable("the file ends before its array does")
        yield stream.record()
        if stream.peek() == ",":
            stream.skip()
    stream.skip()
