"""Sending plain-text mail through the server that VAK_SMTP_URL names."""

from contextlib import suppress
from datetime import timedelta
from email.utils import make_msgid
from smtplib import SMTPDataError, SMTPRecipientsRefused
from urllib.parse import unquote, urlsplit

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends.smtp import EmailBackend

from lifecycle.errors import StoreUnavailable

_PORTS = {"smtp": 587, "smtps": 465, "smtp+insecure": 25}
_TIMEOUT_SECONDS = 10
_LONGEST_WAIT_MINUTES = 60


class NotSent(StoreUnavailable):
    """Its message never quotes the server's, which may have an address in it."""


class Refused(NotSent):
    """The server is up, and turned down this one mail."""


def is_set_up() -> bool:
    return bool(settings.SMTP_URL)


def wait_after(earlier_failures: int) -> timedelta:
    return timedelta(minutes=min(2**earlier_failures, _LONGEST_WAIT_MINUTES))


def send(to: str, subject: str, text: str, path: str) -> None:
    """The mail ends in a link to `path`, which no request's Host header has a say in."""
    server = urlsplit(settings.SMTP_URL)
    backend = EmailBackend(
        host=server.hostname,
        port=server.port or _PORTS[server.scheme],
        username=unquote(server.username or ""),
        password=unquote(server.password or ""),
        use_tls=server.scheme == "smtp",
        use_ssl=server.scheme == "smtps",
        timeout=_TIMEOUT_SECONDS,
    )
    headers = {
        "Auto-Submitted": "auto-generated",
        "Message-ID": make_msgid(domain=urlsplit(settings.PUBLIC_URL).hostname),
    }
    body = f"{text}\n\n{settings.PUBLIC_URL}{path}\n"
    message = EmailMessage(subject, body, settings.MAIL_FROM, [to], headers=headers)
    try:
        backend.open()
        backend.send_messages([message])
    except (SMTPRecipientsRefused, SMTPDataError, ValueError) as error:
        raise Refused(f"The mail server refused the mail ({type(error).__name__}).") from None
    except OSError as error:
        why = f"The mail server can't be used ({type(error).__name__})."
        raise NotSent(why, "Check VAK_SMTP_URL and VAK_MAIL_FROM.") from None
    finally:
        # By now the mail was taken or not, whatever becomes of the goodbye.
        with suppress(OSError):
            backend.close()
