"""Subject requests in words."""

from collections.abc import Sequence
from typing import NamedTuple

from erasure.models import SubjectRequest
from erasure.subjects import SubjectText, text_of
from lifecycle.access.actor import Actor
from vak_project.console import names


class SubjectRow(NamedTuple):
    request: SubjectRequest
    person: names.Named
    text: SubjectText

    @property
    def name(self) -> str:
        return self.text.reference or f"Request {names.short_id(self.request.id)}"


def describe_subject_requests(requests: Sequence[SubjectRequest], actor: Actor) -> list[SubjectRow]:
    people = names.people({one.person_id for one in requests}, actor)
    return [SubjectRow(one, people[one.person_id], text_of(one, actor=actor)) for one in requests]
