from governance.models import Webhook, WebhookDelivery
from governance.webhooks.deliveries import RETRIES
from governance.webhooks.endpoints import add_webhook
from lifecycle.catalog.states import trash
from tests.console.visitor import confirm, url, visit, words


def test_the_secret_is_shown_once_and_signs_a_test(acme, receiver):
    client = visit(acme, "owner")
    shown = client.post(url("new_webhook"), {"url": receiver.url, "events": ["hold.placed"]})
    receiver.secret, webhook = shown.context["secret"], Webhook.objects.get()
    assert receiver.secret in shown.text
    assert (webhook.events, webhook.required) == (["hold.placed"], False)

    page = client.post(url("test_webhook", webhook.id), follow=True)
    assert "It took the test: HTTP 204" in words(page)
    assert len(receiver.taken("webhook.test")) == 1
    assert receiver.secret not in page.text + client.get(url("webhooks")).text
    receiver.status = 500
    page = words(client.post(url("test_webhook", webhook.id), follow=True))
    assert "It didn't take the test: HTTP 500" in page
    assert "Retry all now" not in page


def test_what_is_refused_is_said_beside_the_field(acme, receiver, settings):
    client, settings.WEBHOOK_ALLOW = visit(acme, "owner"), []
    for address, events, field in (
        ("ftp://127.0.0.1/", ["hold.placed"], "url"),
        (receiver.url, ["hold.placed"], "url"),
        (receiver.url, [], "events"),
    ):
        page = client.post(url("new_webhook"), {"url": address, "events": events})
        assert (page.status_code, list(page.context["form"].errors)) == (400, [field])
    assert (Webhook.objects.count(), receiver.requests) == (0, [])


def test_a_url_stays_text_and_only_owners_see_it(acme, receiver):
    address = receiver.url + '"><script>alert(1)</script>'
    owner, steward = visit(acme, "owner"), visit(acme, "steward")
    added = owner.post(url("new_webhook"), {"url": address, "events": ["hold.placed"]})
    webhook_id = Webhook.objects.get().id
    seen = url("webhooks"), url("webhook", webhook_id)
    for page in (added, *map(owner.get, (*seen, url("remove_webhook", webhook_id)))):
        assert address in words(page)
        assert "<script>alert" not in page.text
    for page in map(steward.get, (*seen, url("audit"))):
        assert f"Webhook {webhook_id.hex[-8:]}" in words(page)
        assert "/hooks" not in page.text


def test_a_message_that_was_given_up_on_is_noticed_and_retried(acme, receiver):
    webhook, client = receiver.subscribe(acme, "node.trashed"), visit(acme, "owner")
    receiver.status, name = 500, f"Webhook {webhook.id.hex[-8:]}"
    trash(acme.talk("one"), actor=acme.owner)
    assert f"1 message to send {name}" in words(client.get(url("lifecycle")))
    WebhookDelivery.objects.update(attempts=len(RETRIES))
    acme.settle()
    assert url("webhook", webhook.id) in client.get(url("notices")).text
    assert "1 given up" in words(client.get(url("webhooks")))
    assert "Given up HTTP 500" in words(client.get(url("webhook", webhook.id)))

    receiver.status = 204
    assert "1 message again" in words(client.post(url("retry_webhook", webhook.id), follow=True))
    acme.settle()
    assert "Delivered HTTP 204" in words(client.get(url("webhook", webhook.id)))

    confirm(client, url("remove_webhook", webhook.id))
    assert name not in words(client.get(url("notices")))
    assert url("webhook", webhook.id) not in client.get(url("audit")).text


def test_an_erasure_goes_on_without_a_required_webhook_that_is_removed(acme, receiver, wait):
    webhook, _ = add_webhook(receiver.url, required=True, actor=acme.owner)
    receiver.status, client = 503, visit(acme, "owner")
    progress = url("erasure", acme.erase(acme.talk("one")).id)
    assert "Failed It hasn't acknowledged. HTTP 503" in words(client.get(progress))

    address = url("remove_webhook", webhook.id)
    assert "goes on without it" in words(client.get(address))
    confirm(client, address)
    wait(minutes=10)
    acme.settle()
    assert "Not applicable An owner removed it" in words(client.get(progress))
