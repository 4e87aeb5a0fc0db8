"""A real SMTP server on loopback, and what it was sent."""

import re
import socket
from email import message_from_bytes, policy
from types import SimpleNamespace

from aiosmtpd.controller import Controller


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Mailbox:
    def __init__(self):
        self.port, self.mails, self.refused, self._server = free_port(), [], set(), None

    def start(self, **options):
        # The server reads every attribute of its handler, properties too.
        handler = SimpleNamespace(handle_DATA=self._take)
        self._server = Controller(
            handler, "127.0.0.1", self.port, server_hostname="mail", **options
        )
        self._server.start()

    def stop(self):
        if self._server:
            self._server.stop()
            self._server = None

    async def _take(self, server, session, envelope):
        if self.refused & set(envelope.rcpt_tos):
            return "451 Try again later"
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    @property
    def recipients(self):
        return sorted(str(mail["To"]) for mail in self.mails)

    @property
    def link(self):
        """The path in the last mail."""
        return re.search(r"https://vak\.example(/\S+)", self.mails[-1].get_content())[1]
