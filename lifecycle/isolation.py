"""Keeping one item's failure from stopping a pass over many. The next pass tries it again."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from lifecycle.errors import VakError

logger = logging.getLogger(__name__)


@contextmanager
def isolated(work: str, subject_id: UUID) -> Iterator[None]:
    try:
        yield
    except VakError as error:
        logger.warning("%s for %s failed: %s", work, subject_id, error.code)
    except Exception:
        logger.exception("%s for %s failed", work, subject_id)
