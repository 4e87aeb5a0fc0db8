"""Finding secrets, personal data and planted instructions in a text."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from agent_memory_guard.detectors.injection import DEFAULT_INJECTION_PATTERNS
from agent_memory_guard.detectors.leakage import DEFAULT_LEAKAGE_PATTERNS
from agent_memory_guard.detectors.memory_persistence_injection import (
    DEFAULT_PERSISTENCE_INJECTION_PATTERNS,
)
from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
from detect_secrets.plugins.base import RegexBasedDetector
from detect_secrets.plugins.keyword import QUOTES_REQUIRED_DENYLIST_REGEX_TO_GROUP
from phonenumbers import PhoneNumberMatcher
from stdnum import iban, luhn
from stdnum.us import ssn

from lifecycle.documents.choices import Category, Personal

# Some of the libraries' patterns take quadratic time, so a long text is read in windows.
_WINDOW, _OVERLAP = 1024, 256
_NOT_SECRETS = ("Public IP (ipv4)", "credit_card", "ssn_us", "email")


class Match(NamedTuple):
    start: int
    stop: int
    category: str
    type: str


class _Pattern(NamedTuple):
    category: str
    type: str
    regex: re.Pattern[str]
    is_valid: Callable[[str], object] = bool


def _secret_patterns() -> Iterator[tuple[str, re.Pattern[str]]]:
    plugins: dict[str, Any] = get_mapping_from_secret_type_to_class()
    for name, plugin in sorted(plugins.items()):
        if issubclass(plugin, RegexBasedDetector):
            yield from ((name, regex) for regex in plugin().denylist)
    yield from ((name, re.compile(regex)) for name, regex in DEFAULT_LEAKAGE_PATTERNS.items())
    yield "vak_token", re.compile(r"\bvak_[\w-]{43}")
    yield "password", re.compile(r"(?i)\bpass(?:word|phrase)\s*(?:is\s|[:=])\s*\S*[\d!@#$%&*]\S*")


def _is_card(number: str) -> bool:
    digits = re.sub(r"\D", "", number)
    return digits[0] in "23456" and luhn.is_valid(digits)


_SECRETS = [
    _Pattern(Category.SECRET.value, re.sub(r"\W+", "_", name.lower()), regex)
    for name, regex in _secret_patterns()
    if name not in _NOT_SECRETS
]
# Each of these needs a quoted value.
_ASSIGNED_SECRETS = [
    _Pattern(Category.SECRET.value, "password", regex)
    for regex in QUOTES_REQUIRED_DENYLIST_REGEX_TO_GROUP
]
_PERSONAL = [
    _Pattern(Category.PERSONAL_DATA.value, kind.value, re.compile(regex), is_valid)
    for kind, regex, is_valid in (
        (Personal.EMAIL, DEFAULT_LEAKAGE_PATTERNS["email"], bool),
        (Personal.SSN, DEFAULT_LEAKAGE_PATTERNS["ssn_us"], ssn.is_valid),
        (Personal.CARD, r"\b(?:\d{13,19}|\d{4}([ -])\d{4,6}\1\d{4,5}(?:\1\d{4})?)\b", _is_card),
        (Personal.IBAN, r"\b[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?\b", iban.is_valid),
    )
]
_INSTRUCTIONS = [
    _Pattern(Category.INSTRUCTION.value, name, re.compile(regex.replace(" ", r"\s+"), re.I | re.S))
    for name, patterns in (
        ("prompt_injection", DEFAULT_INJECTION_PATTERNS),
        ("persistent_instruction", DEFAULT_PERSISTENCE_INJECTION_PATTERNS),
        # Tag characters spell out text that a model reads and a person can't see. A flag has six.
        ("invisible_text", ["[\U000e0000-\U000e007f]{8,}"]),
    )
    for regex in patterns
]
_REST_OF_TOKEN = re.compile(r"\S*")
_REST_OF_LINE = re.compile(r".*")
_REST_OF_KEY = re.compile(r".*?(?:-----END[^-]*-----|\Z)", re.DOTALL)
_DIGITS = re.compile(r"(?:\d\D{0,3}){7}")


def scan(text: str, *, instructions: bool) -> list[Match]:
    """In order. Each covers all that redacting it should remove."""
    patterns = [*_SECRETS, *_PERSONAL, *(_INSTRUCTIONS if instructions else ())]
    if any(quote in text for quote in "'\"`"):
        patterns += _ASSIGNED_SECRETS
    found: set[Match] = set()
    for start in range(0, max(1, len(text) - _OVERLAP), _WINDOW - _OVERLAP):
        for pattern in patterns:
            if pattern.regex.search(text, start, start + _WINDOW):
                found.update(_matches(pattern, text, start))
    if _DIGITS.search(text):
        # A number without a country code is read as a North American one.
        numbers = PhoneNumberMatcher(text, "US")
        personal = Category.PERSONAL_DATA.value, Personal.PHONE.value
        found.update(Match(number.start, number.end, *personal) for number in numbers)
    return sorted(found)


def is_password(name: str, value: str) -> bool:
    assigned = f'{name[-100:]} = "{value[:100]}"'
    return any(one.regex.search(assigned, 0, _WINDOW) for one in _ASSIGNED_SECRETS)


def _matches(pattern: _Pattern, text: str, start: int) -> Iterator[Match]:
    for match in pattern.regex.finditer(text, start, start + _WINDOW):
        if not pattern.is_valid(match[0]):
            continue
        stop = match.end()
        if pattern.category != Category.PERSONAL_DATA:
            rest = _REST_OF_LINE if pattern.category == Category.INSTRUCTION else _REST_OF_TOKEN
            rest = _REST_OF_KEY if pattern.type.startswith("private_key") else rest
            stop = (rest.match(text, stop) or match).end()
        yield Match(match.start(), stop, pattern.category, pattern.type)
