"""Applying a tenant's choices to what the detectors find."""

from collections.abc import Mapping
from typing import Any, TypeVar

from lifecycle.documents.choices import Action, Category
from lifecycle.documents.detectors import is_password, scan
from lifecycle.pieces.bodies import Finding

# Stored with each version. Raise it when the checks or the stemming change.
PREPROCESSING = "vak-intake-1"

Value = TypeVar("Value")


class Screen:
    """Gathers the findings in all the fields of one document."""

    def __init__(self, choices: Mapping[str, str], *, instructions: bool) -> None:
        self._choices, self._instructions = choices, instructions
        self.findings: list[Finding] = []

    def calls_for(self, action: Action) -> bool:
        return any(finding.action == action for finding in self.findings)

    def cleaned(self, value: Value) -> Value:
        """Any JSON value, with what is to be redacted replaced by its type in brackets."""
        result: Any = value
        if isinstance(value, str):
            result = self._text(value)
        elif isinstance(value, list):
            result = [*map(self.cleaned, value)]
        elif isinstance(value, dict):
            result = {}
            for name, one in value.items():
                kept = self._text(name)
                result[f"{kept} {len(result)}" if kept in result else kept] = self._named(name, one)
        return result  # type: ignore[no-any-return]

    def _named(self, name: str, value: Any) -> Any:
        """A password may look like nothing but for the name that it is under."""
        if isinstance(value, str) and is_password(name, value):
            action = self._found(Category.SECRET.value, "password")
            value = "[password]" if action == Action.REDACT else value
        return self.cleaned(value)

    def _found(self, category: str, kind: str) -> str:
        finding = Finding(category, kind, self._choices.get(kind) or self._choices[category])
        if finding not in self.findings:
            self.findings.append(finding)
        return finding.action

    def _text(self, text: str) -> str:
        kept, done = [], 0
        for start, stop, category, kind in scan(text, instructions=self._instructions):
            if self._found(category, kind) == Action.REDACT:
                if start >= done:
                    kept.append(f"{text[done:start]}[{kind}]")
                done = max(done, stop)
        return "".join(kept) + text[done:]
