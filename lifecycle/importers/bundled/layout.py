"""Which of a bundle's files are read, and in which order."""

import posixpath
import re

from lifecycle.catalog.kinds import KINDS, Kind
from lifecycle.importers.files import Tree
from lifecycle.importers.reader import listed_in
from lifecycle.importers.shape import Note
from lifecycle.phrases import listed

# Sources mostly come first. A delivery is read only for the lineage that runs through it.
READ = (
    *(Kind.FILE, Kind.MEMORY, Kind.DOCUMENT, Kind.DELIVERY),
    *(Kind.EXECUTION, Kind.COMMITMENT, Kind.INBOX_ENTRY, Kind.ARTIFACT),
)
_RANKS = {f"{KINDS[kind].plural}.jsonl": rank for rank, kind in enumerate(READ, 1)}
_CONVERSATIONS, _PEOPLE = "conversations.jsonl", "people.jsonl"
_ONLY_REPEATS = re.compile(r"files/.*|.*\.html|conversations\.csv|people\.jsonl")


def arrange(tree: Tree) -> list[Note]:
    """Put conversations before what is derived from them. Gives what is left out."""
    notes, passed = [], set()
    for path in tree.to_read:
        folder, own = posixpath.split(path)
        if own == "manifest.json" and (names := _files_of(tree, path)):
            paths = {name: posixpath.join(folder, name) for name in [own, *names]}
            left = []
            for name, one in paths.items():
                is_read = name == _CONVERSATIONS or name in _RANKS
                if not (is_read and one in tree.files and tree.files[one].size):
                    passed.add(one)
                if not (is_read or name == own or _ONLY_REPEATS.fullmatch(name)):
                    left.append(name)
            if left:
                notes.append(Note(tree.name, f"also has {listed(left)}, which Vak doesn't import"))
            if _has_links(tree, paths.get(_PEOPLE, "")):
                notes.append(Note(tree.name, "has linked identities, which must be linked again"))
    tree.used |= passed
    tree.to_read = sorted(
        (path for path in tree.to_read if path not in passed),
        key=lambda path: _RANKS.get(posixpath.basename(path), 0),
    )
    return notes


def _files_of(tree: Tree, path: str) -> list[str]:
    match next(listed_in(tree.files[path]), None):
        case {"manifest": {"type": "export", "files": dict(files)}} if _CONVERSATIONS in files:
            return list(files)
    return []


def _has_links(tree: Tree, path: str) -> bool:
    people = [str(one.get("person")) for one in listed_in(tree.files.get(path))]
    return len(set(people)) < len(people)
