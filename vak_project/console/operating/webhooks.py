"""Webhooks, and the messages that each was sent."""

from collections.abc import Iterable, Mapping
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from governance.models import TEST_EVENT, DeliveryStatus, Webhook, WebhookEvent
from governance.webhooks.deliveries import list_deliveries, send_again, send_test
from governance.webhooks.endpoints import (
    add_webhook,
    get_webhook,
    list_webhooks,
    remove_webhook,
    url_of,
)
from governance.webhooks.targets import LONGEST_URL
from lifecycle.access.actor import Permission
from lifecycle.phrases import counted
from vak_project.console.asking import Ask, Question
from vak_project.console.confirm import Confirm, Prompt
from vak_project.console.fields import private_input
from vak_project.console.names import short_id
from vak_project.console.pages import Page
from vak_project.console.tables import Facet, Table, by_field, either
from vak_project.pages.paging import sheet_of

_EVENTS = {
    **dict(WebhookEvent.choices),
    WebhookEvent.PURGED.value: "The organization was deleted",
    TEST_EVENT: "A test",
}


class Webhooks(Table):
    needs = Permission.OVERSEE
    searches_for = "A URL or an id"
    sorts = {"waiting": "-pending", "added": "-created_at"}

    def facets(self) -> Mapping[str, Facet]:
        return {"required": either("Erasures", Q(required=True), "Wait for it", "Don't wait")}

    def sealed_texts(self, rows: QuerySet[Webhook]) -> Iterable[tuple[UUID, str]]:
        return ((one.id, url_of(one, actor=self.actor) or "") for one in rows)

    def get(self, request: HttpRequest) -> HttpResponse:
        found = list(self.arranged(list_webhooks(actor=self.actor)))
        rows = [(one, short_id(one.id), url_of(one, actor=self.actor)) for one in found]
        return self.show(
            "webhooks/list.html",
            title="Webhooks",
            found=found,
            rows=rows,
            every_event=WebhookEvent.values,
        )


class WebhookForm(forms.Form):
    url = forms.CharField(
        label="URL",
        max_length=LONGEST_URL,
        widget=private_input("https://example.com/hooks/vak"),
        help_text="It is stored encrypted, and only owners see it. A private address is refused "
        "unless the server's operator has allowed it.",
    )
    events = forms.MultipleChoiceField(
        choices=[(event, _EVENTS[event]) for event in WebhookEvent.values],
        widget=forms.CheckboxSelectMultiple,
        initial=WebhookEvent.values,
        error_messages={"required": "Tick at least one."},
    )
    required = forms.BooleanField(
        label="Required: no erasure completes until it has answered with success",
        required=False,
        help_text="It is then told of every erasure, whatever is ticked above. Receipts record "
        "its answer as acknowledged, since Vak can't check what it did.",
    )


class NewWebhook(Ask):
    needs = Permission.MANAGE_TENANT
    form_template = "webhooks/form.html"

    def question(self) -> Question:
        return Question(
            "Add a webhook",
            "Vak posts a signed message to it for each event, and retries one that isn't taken. "
            "A message has ids, codes and times, and no content.",
            "Add the webhook",
            reverse("admin:webhooks"),
        )

    def make_form(self, **options: Any) -> WebhookForm:
        return WebhookForm(**options)

    def submit(self, given: dict[str, Any]) -> HttpResponse:
        """The secret is in this answer alone. A redirect would have to keep it somewhere."""
        webhook, secret = add_webhook(**given, actor=self.actor)
        return self.show(
            "webhooks/secret.html",
            title="New webhook",
            webhook=webhook,
            address=url_of(webhook, actor=self.actor),
            secret=secret,
        )


class OneWebhook(Table):
    needs = Permission.OVERSEE
    searches, searches_for = ("id", "event", "erasure_id"), "An event or an id"
    sorts = {"event": "event", "queued": "-created_at", "status": "status"}

    def facets(self) -> Mapping[str, Facet]:
        return {
            "event": by_field("Message", "event", _EVENTS.items()),
            "status": by_field("Status", "status", DeliveryStatus.choices),
        }

    def get(self, request: HttpRequest, webhook_id: UUID) -> HttpResponse:
        webhook = get_webhook(webhook_id, actor=self.actor)
        deliveries = list_deliveries(webhook_id, actor=self.actor).defer("body")
        sheet = sheet_of(self.arranged(deliveries), self.page)
        untaken = deliveries.exclude(status=DeliveryStatus.DELIVERED).exclude(event=TEST_EVENT)
        return self.show(
            "webhooks/webhook.html",
            title=f"Webhook {short_id(webhook_id)}",
            webhook=webhook,
            address=url_of(webhook, actor=self.actor),
            events=[(one, _EVENTS[one]) for one in webhook.events],
            untaken=untaken.count(),
            sheet=sheet,
            rows=[(one, _EVENTS[one.event]) for one in sheet.rows],
        )


class SendTest(Page):
    needs = Permission.MANAGE_TENANT

    def post(self, request: HttpRequest, webhook_id: UUID) -> HttpResponse:
        sent = send_test(webhook_id, actor=self.actor)
        if sent.status == DeliveryStatus.DELIVERED:
            messages.success(request, f"It took the test: {sent.outcome}")
        else:
            messages.error(request, f"It didn't take the test: {sent.outcome}")
        return redirect("admin:webhook", webhook_id)


class Retry(Page):
    needs = Permission.MANAGE_TENANT

    def post(self, request: HttpRequest, webhook_id: UUID) -> HttpResponse:
        number = send_again(webhook_id, actor=self.actor)
        messages.success(request, f"The worker will send {counted(number, 'message')} again now.")
        return redirect("admin:webhook", webhook_id)


class RemoveWebhook(Confirm):
    needs = Permission.MANAGE_TENANT
    template = "remove_webhook.html"

    def preview(self) -> Prompt:
        webhook = get_webhook(self.kwargs["webhook_id"], actor=self.actor)
        return Prompt(
            f"Remove webhook {short_id(webhook.id)}",
            "Remove the webhook",
            reverse("admin:webhook", args=[webhook.id]),
            {"webhook": webhook, "address": url_of(webhook, actor=self.actor)},
        )

    def act(self, given: dict[str, Any]) -> HttpResponse:
        remove_webhook(self.kwargs["webhook_id"], actor=self.actor)
        messages.success(self.request, "The webhook is removed.")
        return redirect("admin:webhooks")
