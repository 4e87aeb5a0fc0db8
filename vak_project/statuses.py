"""The HTTP status of each refusal, for the API and the console alike."""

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


def status_of(error: errors.VakError) -> int:
    return next((status for kind, status in _STATUS if isinstance(error, kind)), 500)
