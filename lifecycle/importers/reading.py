"""Reading an export, whatever its format and however it is packed."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lifecycle.importers.files import files_under
from lifecycle.importers.openai_messages import read_conversations
from lifecycle.importers.shape import File, Found, Options, Problem


class Reading:
    """Gives the same things in the same order each time, and touches no database."""

    def __init__(self, files: list[File], options: Options) -> None:
        self._files, self._options = files, options
        # How many bytes there are to read, and how many have been.
        self.size = sum(file.size for file in files)
        self.done = 0

    def __iter__(self) -> Iterator[Found]:
        for file in self._files:
            before = self.done
            try:
                # Bytes that aren't UTF-8 become lone surrogates, and spoil only their own record.
                with io.TextIOWrapper(file.open(), "utf-8-sig", errors="surrogateescape") as text:
                    for one in read_conversations(text, file.name, self._options.person):
                        self.done = before + (text.buffer.tell() if text.seekable() else 0)
                        yield one
            except OSError as error:
                yield Problem(file.name, 0, f"can't be read: {error.strerror}")
            self.done = before + file.size


@contextmanager
def read_export(source: Path | File, options: Options) -> Iterator[Reading]:
    """Open a file, a folder or a ZIP archive, whose stream must be seekable.

    What is refused as a whole raises `InvalidInput` or `TooLarge` here, before anything is given.
    Attachments can be opened until the block ends.
    """
    yield Reading(files_under(source) if isinstance(source, Path) else [source], options)
