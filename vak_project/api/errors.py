"""Errors in OpenAI's shape."""

import logging
from typing import Any

from django.core.exceptions import SuspiciousOperation
from django.db import InterfaceError, OperationalError
from django.http import HttpResponse
from rest_framework import exceptions

from lifecycle import errors, jsontext
from vak_project.statuses import DISK_FULL, is_disk_full, status_of

_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    429: "rate_limit_error",
    500: "server_error",
}
_LONGEST_MESSAGE = 1000

logger = logging.getLogger(__name__)


def json_response(value: object, status: int = 200) -> HttpResponse:
    return raw_json_response(jsontext.encode(value), status)


def raw_json_response(body: bytes, status: int = 200) -> HttpResponse:
    response = HttpResponse(body, content_type="application/json", status=status)
    response["Content-Length"] = len(body)
    response["Cache-Control"] = "no-store"
    response["X-Content-Type-Options"] = "nosniff"
    return response


def error_response(error: Exception) -> HttpResponse:
    status, code, message, param = _describe(error)
    if status >= 500:
        logger.error("A request failed", exc_info=error)
    if len(message) > _LONGEST_MESSAGE:  # It quotes what was sent, and ends with what is wrong.
        message = f"{message[: _LONGEST_MESSAGE // 2]}…{message[-_LONGEST_MESSAGE // 2 :]}"
    kind = _TYPES.get(min(status, 500), "invalid_request_error")
    body: dict[str, Any] = {"message": message, "type": kind, "code": code, "param": param}
    if isinstance(error, errors.Gone):
        body |= {"erased_at": error.erased_at, "cause": error.cause, "erasure": error.request_id}
    response = json_response({"error": body}, status)
    if isinstance(error, errors.Conflict | errors.Damaged):
        response["x-should-retry"] = "false"
    if isinstance(error, errors.RateLimited):
        response["Retry-After"] = error.retry_after
    if status == 401:
        response["WWW-Authenticate"] = "Bearer"
    return response


def _describe(error: Exception) -> tuple[int, str, str, str | None]:
    if isinstance(error, errors.VakError):
        status = 413 if isinstance(error, errors.TooLarge) else status_of(error)
        return status, error.code, str(error), error.param
    if isinstance(error, exceptions.ValidationError) and isinstance(error.detail, dict):
        field, problems = next(iter(error.detail.items()))
        return 400, "invalid_request", f"`{field}`: {next(iter(problems))}", str(field)
    if isinstance(error, exceptions.APIException):
        return error.status_code, error.default_code, str(error.detail), None
    if isinstance(error, SuspiciousOperation):
        return 400, "invalid_request", "The request has too many parameters.", None
    if isinstance(error, OperationalError | InterfaceError):
        return 503, "unavailable", "A store isn't answering. Try again.", None
    if is_disk_full(error):
        return 503, "unavailable", DISK_FULL, None
    return 500, "server_error", "Vak failed on this request.", None
