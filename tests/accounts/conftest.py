import os
import sys
import time
from pathlib import Path
from subprocess import DEVNULL, Popen

import pytest
import requests

from tests.accounts.mailbox import Mailbox, free_port
from tests.accounts.steps import PASSWORD
from tests.console.conftest import address  # noqa: F401
from vak_project import environment


@pytest.fixture
def email(acme):
    """That of a steward who has a password."""
    login = acme.user("steward").login
    login.set_password(PASSWORD)
    login.save()
    return login.email


@pytest.fixture
def mailbox(settings):
    box = Mailbox()
    box.start()
    settings.SMTP_URL = f"smtp+insecure://127.0.0.1:{box.port}"
    settings.MAIL_FROM, settings.PUBLIC_URL = "Vak <vak@vak.example>", "https://vak.example"
    yield box
    box.stop()


@pytest.fixture(scope="session")
def _issuer():
    port = free_port()
    command = [sys.executable, "-P", Path(__file__).with_name("provider.py"), str(port)]
    with Popen(
        command,
        env=os.environ | {"AUTHLIB_INSECURE_TRANSPORT": "1"},
        stdout=DEVNULL,
        stderr=DEVNULL,
    ) as process:
        try:
            while process.poll() is None:
                try:
                    requests.get(f"http://127.0.0.1:{port}/jwks", timeout=5)
                    break
                except (requests.ConnectionError, requests.Timeout):
                    time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


@pytest.fixture
def issuer(_issuer, settings, monkeypatch):
    """A provider in a process of its own, which Vak is set up to use."""
    given = {"ISSUER": _issuer, "CLIENT_ID": "vak", "CLIENT_SECRET": "shh", "NAME": "Acme ID"}
    for name, value in given.items():
        monkeypatch.setenv(f"VAK_OIDC_{name}", value)
    provider = environment.provider()
    settings.OIDC_NAME = provider["name"]
    settings.SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [provider]}}
    return _issuer
