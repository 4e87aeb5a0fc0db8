"""Endpoints: the first tab of Channels & delivery."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from lifecycle.access.actor import Permission
from lifecycle.channels import endpoints
from lifecycle.channels.models import Delivery, Endpoint, Sender
from lifecycle.channels.senders import add_sender
from lifecycle.tenants.directory import list_agents
from lifecycle.tracked.items import list_items
from vak_project.console.asking import Ask, Question
from vak_project.console.confirm import Confirm, Prompt, TypedForm
from vak_project.console.fields import private_input
from vak_project.console.lens import By
from vak_project.console.pages import Page
from vak_project.console.tables import Facet, Table, by_agent, either
from vak_project.pages.paging import sheet_of


class Endpoints(Table):
    needs = Permission.OVERSEE
    narrows_by = By.SPACE
    searches, searches_for = ("id", "name", "channel"), "A name, a channel or an id"
    sorts = {"name": "name", "agent": "agent__name", "takes": "is_open"}

    def facets(self) -> Mapping[str, Facet]:
        return {
            "agent": by_agent(self.actor),
            "revoked": either("State", Q(revoked_at__isnull=False), "Revoked", "Not revoked"),
            "open": either("Takes", Q(is_open=True), "All but the denied", "Allowed senders"),
        }

    def get(self, request: HttpRequest) -> HttpResponse:
        found = endpoints.list_endpoints(actor=self.actor).filter(
            self.lens.places("agent__space_id")
        )
        sheet = sheet_of(self.arranged(found), self.page)
        return self.show(
            "tracked/endpoints.html", title="Channels & delivery", kind="endpoint", sheet=sheet
        )


class OneEndpoint(Page):
    needs = Permission.OVERSEE

    def get(self, request: HttpRequest, endpoint_id: UUID) -> HttpResponse:
        found = endpoints.get_endpoint(endpoint_id, actor=self.actor)
        senders, deliveries = (
            list_items(model, actor=self.actor)
            .filter(Q(endpoint=found))
            .values_list("state")
            .annotate(Count("pk"))
            .order_by("state")
            for model in (Sender, Delivery)
        )
        return self.show(
            "tracked/endpoint.html",
            title=found.name,
            endpoint=endpoints.list_endpoints(actor=self.actor).get(pk=found.id),
            senders=senders,
            deliveries=deliveries,
        )


class SettingsForm(forms.Form):
    credential = forms.CharField(
        required=False,
        widget=forms.PasswordInput({"autocomplete": "off"}),
        help_text="Such as a bot's token, if its connector should fetch that from Vak. "
        "It is stored encrypted, and never shown here.",
    )
    is_open = forms.BooleanField(
        label="Take every sender who wasn't denied",
        required=False,
        help_text="Otherwise each new sender waits for a steward.",
    )


class EndpointForm(SettingsForm):
    agent = forms.ChoiceField()
    channel = forms.CharField(help_text="Such as telegram, slack or email. Receipts call it this.")
    name = forms.CharField(
        required=False, help_text="By default the channel's. It isn't encrypted, so name no person."
    )
    field_order = ("agent", "channel", "name")


class NewEndpoint(Ask):
    needs = Permission.MANAGE_AGENTS

    def question(self) -> Question:
        about = (
            "Vak keeps its allowlist and outgoing messages. Your connector talks to the channel."
        )
        return Question("Add an endpoint", about, "Add the endpoint", reverse("admin:endpoints"))

    def make_form(self, **options: Any) -> EndpointForm:
        form = EndpointForm(**options)
        form.fields["agent"] = forms.ChoiceField(
            choices=[(one.name, one.name) for one in list_agents(actor=self.actor)]
        )
        return form

    def submit(self, given: dict[str, Any]) -> HttpResponse:
        given["credential"] = given["credential"] or None
        return redirect("admin:endpoint", endpoints.add_endpoint(**given, actor=self.actor).id)


class _OfEndpoint(Page):
    @property
    def endpoint(self) -> Endpoint:
        return endpoints.get_endpoint(self.kwargs["endpoint_id"], actor=self.actor)

    @property
    def back(self) -> str:
        return reverse("admin:endpoint", args=[self.kwargs["endpoint_id"]])


class EditEndpoint(_OfEndpoint, Ask):
    needs = Permission.MANAGE_AGENTS

    def question(self) -> Question:
        return Question(
            f"Edit {self.endpoint.name}",
            "Leave the credential empty to keep it.",
            "Save",
            self.back,
        )

    def initial(self) -> dict[str, Any]:
        return {"is_open": self.endpoint.is_open}

    def make_form(self, **options: Any) -> SettingsForm:
        return SettingsForm(**options)

    def submit(self, given: dict[str, Any]) -> HttpResponse:
        endpoints.edit_endpoint(
            self.endpoint.id,
            given["credential"] or None,
            is_open=given["is_open"],
            actor=self.actor,
        )
        return redirect(self.back)


class SenderForm(forms.Form):
    sender = forms.CharField(
        label="Their id on the channel", widget=private_input("Such as 184467201")
    )
    deny = forms.BooleanField(label="Deny them instead", required=False)


class NewSender(_OfEndpoint, Ask):
    needs = Permission.MANAGE_PEOPLE

    def question(self) -> Question:
        about = "This also lifts a denial whose entry has expired."
        return Question(f"Allow a sender on {self.endpoint.name}", about, "Save", self.back)

    def make_form(self, **options: Any) -> SenderForm:
        return SenderForm(**options)

    def submit(self, given: dict[str, Any]) -> HttpResponse:
        return redirect(
            "admin:sender",
            add_sender(
                self.endpoint.id, given["sender"], allow=not given["deny"], actor=self.actor
            ),
        )


class RevokeForm(TypedForm):
    word = "REVOKE"


class RevokeEndpoint(_OfEndpoint, Confirm):
    needs = Permission.MANAGE_AGENTS
    template = "revoke_endpoint.html"
    form_class = RevokeForm

    def preview(self) -> Prompt:
        found = self.endpoint
        unsent = found.deliveries.exclude(due_at=None).count()
        return Prompt(f"Revoke {found.name}", "Revoke the endpoint", self.back, {"unsent": unsent})

    def act(self, given: dict[str, Any]) -> HttpResponse:
        endpoints.revoke_endpoint(self.endpoint.id, actor=self.actor)
        messages.success(self.request, "It is revoked.")
        return redirect(self.back)
