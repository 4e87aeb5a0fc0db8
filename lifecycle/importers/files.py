"""Listing the files of an export."""

from functools import partial
from pathlib import Path

from lifecycle.errors import InvalidInput
from lifecycle.importers.shape import File

SUFFIXES = (".json", ".jsonl", ".ndjson")


def on_disk(path: Path) -> File:
    return File(str(path), path.stat().st_size, partial(open, path, "rb"))


def files_under(path: Path) -> list[File]:
    """The file itself, or a folder's JSON files apart from hidden ones."""
    if not path.is_dir():
        return [on_disk(path)]
    files = [
        on_disk(file)
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in SUFFIXES
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not files:
        raise InvalidInput(f"{path} has no file that ends in {', '.join(SUFFIXES)}.")
    return files
