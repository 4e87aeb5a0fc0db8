from contextlib import ExitStack
from ipaddress import ip_network

from standardwebhooks import Webhook

from governance.webhooks.endpoints import add_webhook
from tests.support.servers import serving


class Receiver(ExitStack):
    """Answers with `status`. It checks signatures with the scheme's own library."""

    networks = [ip_network("127.0.0.1")]

    def __enter__(self):
        self.status, self.secret, self.requests = 204, None, []
        self.url = self.enter_context(serving(self._answer)) + "/hooks?for=vak"
        return self

    def subscribe(self, company, *events, required=False):
        webhook, self.secret = add_webhook(self.url, events, required=required, actor=company.owner)
        return webhook

    def taken(self, kind=None):
        """The messages that it answered with success."""
        verify = Webhook(self.secret).verify
        messages = [
            verify(body, headers) for status, headers, body in self.requests if status < 300
        ]
        return [one for one in messages if kind in (None, one["type"])]

    def _answer(self, environ, start_response):
        names = ("id", "timestamp", "signature")
        headers = {f"webhook-{n}": environ.get(f"HTTP_WEBHOOK_{n.upper()}") for n in names}
        body = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
        self.requests.append((self.status, headers, body))
        start_response(f"{self.status} Whatever", [("Location", "/elsewhere")])
        return []
