"""The HTTP status of each refusal, for the API and the console alike."""

import errno

from lifecycle import errors

_STATUS: list[tuple[type[errors.VakError], int]] = [
    (errors.InvalidInput, 400),
    (errors.NotAuthenticated, 401),
    (errors.NotAllowed, 403),
    (errors.NotFound, 404),
    (errors.Conflict, 409),
    (errors.Gone, 410),
    (errors.RateLimited, 429),
    (errors.StoreRefused, 503),
    (errors.StoreUnavailable, 503),
    (errors.NoEmbedder, 503),
]
DISK_FULL = "Vak's disk is full. Try again once there is room."


def is_disk_full(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def status_of(error: errors.VakError) -> int:
    return next((status for kind, status in _STATUS if isinstance(error, kind)), 500)
