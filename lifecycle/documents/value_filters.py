"""Filters on a store item's value, in LangGraph's notation."""

import operator
from collections.abc import Callable
from typing import Any

from lifecycle.errors import InvalidInput

_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


def matches(value: Any, wanted: Any) -> bool:
    """An object asks for each of its fields, or each of its operators. Anything else is equal."""
    if not isinstance(wanted, dict):
        return bool(value == wanted)
    return all(
        _compare(name, value, one)
        if name.startswith("$")
        else isinstance(value, dict) and matches(value.get(name), one)
        for name, one in wanted.items()
    )


def _compare(name: str, value: Any, other: Any) -> bool:
    if name not in _OPERATORS:
        raise InvalidInput(f"The operators are {', '.join(_OPERATORS)}.", param="filter")
    try:
        return _OPERATORS[name](value, other)
    except TypeError:
        return False
