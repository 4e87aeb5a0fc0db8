"""Refusals that a user can act on. Each surface translates them once."""

from datetime import datetime
from uuid import UUID


class VakError(Exception):
    code = "error"

    def __init__(self, message: str, *, code: str | None = None, param: str | None = None) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.param = param


class InvalidInput(VakError):
    code = "invalid_request"


class TooLarge(InvalidInput):
    code = "too_large"


class NotAuthenticated(VakError):
    code = "invalid_api_key"


class NotAllowed(VakError):
    code = "not_allowed"


class NotFound(VakError):
    code = "not_found"


class Conflict(VakError):
    code = "conflict"


class StaleRevision(Conflict):
    code = "stale_revision"


class PreviewChanged(Conflict):
    code = "preview_changed"


class ConfirmationNeeded(Conflict):
    code = "confirmation_needed"


class Gone(VakError):
    """The subject was erased. Says when and why, never what."""

    code = "erased"

    def __init__(self, erased_at: datetime, request_id: UUID, cause: str) -> None:
        why = "its retention ended" if cause == "policy" else "an erasure was requested"
        super().__init__(
            f"This was erased on {erased_at:%Y-%m-%d} because {why} (erasure {request_id})."
        )
        self.erased_at = erased_at
        self.request_id = request_id
        self.cause = cause


class StoreRefused(VakError):
    """The database and the key store don't belong together, so neither may be used."""

    code = "store_refused"


class StoreUnavailable(VakError):
    """Redis, ClickHouse or S3 can't be used for now. Nothing is known to be lost."""

    code = "store_unavailable"

    def __init__(self, message: str, mend: str = "") -> None:
        super().__init__(message)
        self.mend = mend


class RateLimited(VakError):
    code = "rate_limit_exceeded"

    def __init__(self, per_minute: int, retry_after: int) -> None:
        super().__init__(
            f"The limit is {per_minute:,} requests a minute. Try again in {retry_after} s."
        )
        self.retry_after = retry_after


class NoEmbedder(VakError):
    code = "embedder_unavailable"


class Damaged(VakError):
    """Stored data can't be read although nobody erased it. This is an incident."""

    code = "damaged"
