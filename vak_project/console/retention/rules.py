"""A label's rules, as a form to fill in and as sentences to read."""

from dataclasses import dataclass
from typing import Any

from django import forms

from governance.retention.labels import Label
from governance.retention.rules import Rule, RuleClass, Rules, describe, parse_rules, period
from lifecycle.catalog.models import OnExpiry
from lifecycle.keystore.notes import LONGEST_NOTE
from lifecycle.tenants.models import LONGEST_NAME
from vak_project.console.fields import private_input
from vak_project.console.pages import errors_on

_NEVER = "never"
_PARTS = {"retain_for": "Keep at least", "delete_after": "End after", "on_expiry": "Then"}
_ENDINGS = [
    (OnExpiry.ERASE, "Erase it"),
    (OnExpiry.ARCHIVE, "Archive it"),
    (OnExpiry.REVIEW, "Have a steward review it"),
]
_EVERYWHERE = {
    RuleClass.CONVERSATION: "Counted from the last activity",
    RuleClass.TRASH: "Counted from the move to the trash",
}
_OF_PIECES = {
    RuleClass.MEMORY: "Counted from its last version",
    RuleClass.DOCUMENT: "Entities, skills, prompt layers and presentation packs",
    RuleClass.DOCUMENT_HISTORY: "Counted from when a version is replaced or forgotten",
    RuleClass.FILE: "Counted from the upload",
    RuleClass.ARTIFACT: "Counted from the last activity",
    RuleClass.CHECKPOINT: "Counted from the latest of its series",
}
_TENANT_WIDE = (
    RuleClass.EXPORT,
    RuleClass.RUN,
    RuleClass.INBOX,
    RuleClass.LEDGER,
    RuleClass.AUDIT,
    RuleClass.INCIDENT,
    RuleClass.TELEMETRY,
)


@dataclass
class RuleFields:
    title: str
    hint: str
    fields: list[forms.BoundField]


@dataclass
class Section:
    # One with a title starts folded.
    title: str
    rules: list[RuleFields]

    @property
    def has_errors(self) -> bool:
        return any(field.errors for rule in self.rules for field in rule.fields)


class LabelForm(forms.Form):
    """Its cleaned data has the rules under `rules`."""

    name = forms.CharField(max_length=LONGEST_NAME, widget=private_input())
    description = forms.CharField(
        help_text="Optional. Say why: the law, contract or policy behind these periods.",
        required=False,
        max_length=LONGEST_NOTE,
        widget=forms.Textarea({"rows": 2, "autocomplete": "off"}),
    )

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for rule_class in RuleClass:
            for part in ("retain_for", "delete_after"):
                self.fields[f"{rule_class}_{part}"] = forms.CharField(required=False)
        self.fields["conversation_on_expiry"] = forms.ChoiceField(choices=_ENDINGS, required=False)
        for rule_class in RuleClass:
            for part, name in self._parts(rule_class).items():
                field = self.fields[name]
                field.label = _PARTS[part]
                field.widget.attrs["aria-label"] = f"{rule_class.label}: {field.label}"

    @staticmethod
    def initial_for(label: Label) -> dict[str, Any]:
        typed = {"name": label.name, "description": label.description}
        for rule_class, rule in label.rules.items():
            typed[f"{rule_class}_retain_for"] = _typed(rule.retain_for)
            typed[f"{rule_class}_delete_after"] = _typed(rule.delete_after) or _NEVER
            typed[f"{rule_class}_on_expiry"] = rule.on_expiry
        return typed

    def sections(self) -> list[Section]:
        used = (*_EVERYWHERE, *_OF_PIECES, *_TENANT_WIDE)
        tracked = [one for one in RuleClass if one not in used]
        groups = {
            "": _EVERYWHERE,
            "Memories, documents, files, artifacts and checkpoints": _OF_PIECES,
            "Executions, deliveries, commitments and senders": tracked,
            "Exports and records, which follow the organization's own label only": _TENANT_WIDE,
        }
        return [Section(title, [*map(self._fields_of, group)]) for title, group in groups.items()]

    def clean(self) -> None:
        rules: Rules = {}
        for rule_class in RuleClass:
            typed = {
                part: value
                for part, name in self._parts(rule_class).items()
                if (value := self.cleaned_data.get(name)) and value != OnExpiry.ERASE
            }
            if not typed:
                continue
            if typed.get("delete_after", "").casefold() == _NEVER:
                del typed["delete_after"]
            with errors_on(self, prefix=f"{rule_class}_"):
                rules |= parse_rules([{"class": rule_class, **typed}])
        self.cleaned_data["rules"] = rules

    def _parts(self, rule_class: RuleClass) -> dict[str, str]:
        wanted = {part: f"{rule_class}_{part}" for part in _PARTS}
        return {part: name for part, name in wanted.items() if name in self.fields}

    def _fields_of(self, rule_class: RuleClass) -> RuleFields:
        fields = [self[name] for name in self._parts(rule_class).values()]
        return RuleFields(rule_class.label, (_EVERYWHERE | _OF_PIECES).get(rule_class, ""), fields)


def _typed(days: int | None) -> str:
    return "" if days is None else period(days).replace(",", "")


def sentences(rules: Rules) -> list[tuple[str, str]]:
    return [(one.label, describe(rules[one])) for one in RuleClass if one in rules]


def summary_of(rules: Rules) -> tuple[list[tuple[str, str]], int]:
    """The rules for conversations and the trash, or else any two, and how many others there are."""
    main = {one: rule for one, rule in rules.items() if one in _EVERYWHERE}
    main = main or dict([*rules.items()][:2])
    return sentences(main), len(rules) - len(main)


def differences(before: Rules, after: Rules) -> list[tuple[str, str, str]]:
    def said(rule: Rule | None) -> str:
        return describe(rule) if rule else "No rule."

    changed = [one for one in RuleClass if before.get(one) != after.get(one)]
    return [(one.label, said(before.get(one)), said(after.get(one))) for one in changed]
