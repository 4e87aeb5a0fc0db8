"""What the operator's and owner's forms share."""

from collections.abc import Iterator
from contextlib import contextmanager

from django import forms

from lifecycle.access.actor import Actor
from lifecycle.errors import Conflict
from lifecycle.tenants.directory import list_agents, list_spaces
from vak_project.console.pages import errors_on


def place_field(label: str, actor: Actor) -> forms.ChoiceField:
    """The tenant, its spaces and its agents, each as the text of its scope."""
    choices = [
        (f"tenant:{actor.tenant_id}", "The whole organization"),
        ("Spaces", [(f"space:{one.id}", one.name) for one in list_spaces(actor=actor)]),
        ("Agents", [(f"agent:{one.id}", one.name) for one in list_agents(actor=actor)]),
    ]
    return forms.ChoiceField(label=label, choices=[one for one in choices if one[1]])


@contextmanager
def objections_on(form: forms.Form) -> Iterator[None]:
    """Also a clash with what exists, which typing something else would mend."""
    with errors_on(form):
        try:
            yield
        except Conflict as error:
            form.add_error(None, str(error))
