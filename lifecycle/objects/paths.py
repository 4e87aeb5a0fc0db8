"""Paths inside a space's folder, as artifacts and checkpoints name them."""

from pathlib import PurePosixPath, PureWindowsPath

from lifecycle.errors import InvalidInput
from lifecycle.objects.uploads import check_name


def check_relative_path(path: str) -> str:
    """With forward slashes. It can't climb out of the folder, or into git's own."""
    path = check_name(path, "path").replace("\\", "/")
    parts = PurePosixPath(path).parts
    is_barred = any(part == ".." or part.casefold().rstrip(". ") == ".git" for part in parts)
    if not parts or PureWindowsPath(path).anchor or is_barred:
        raise InvalidInput(
            "A path must stay inside the space's folder and out of .git, like docs/plan.md.",
            code="path_outside",
            param="path",
        )
    return "/".join(parts)
