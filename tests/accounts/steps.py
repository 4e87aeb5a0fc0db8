"""What a user does to get in."""

import re
import time
from contextlib import contextmanager

import pytest
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from django.apps import apps
from django.contrib.sessions.models import Session
from django.db import router, transaction

from lifecycle.journal.models import Install, JournalCursor
from tests.console.visitor import stranger, url
from vak_project.console.account.fresh import AUTHENTICATED_AT

PASSWORD, NEW_PASSWORD = "a long walk by the canal", "seven herons at low tide"


def twice(password=PASSWORD):
    return {"password1": password, "password2": password}


def sign_in(email, password=PASSWORD, **headers):
    client = stranger()
    client.post(url("account_login"), {"login": email, "password": password}, headers=headers)
    return client


def place_of(client):
    """The tenant and role that a session works in, if any."""
    page = client.get(url("account_home"))
    current = page.status_code == 200 and page.context["current"]
    return f"{current.tenant.name} {current.role}" if current else None


def invited(company, email, role="auditor"):
    """The path of a link that an owner is shown."""
    made = company.api("owner").post("/v1/invitations", {"email": email, "role": role})
    assert made.status_code == 201
    return made.json()["url"] and re.search("/admin/.*", made.json()["url"])[0]


def code_for(secret, step=0):
    return format_hotp_value(hotp_value(secret, int(time.time()) // 30 + step))


def turn_on_two_factor(client):
    """Gives the app's secret and the recovery codes."""
    secret = client.get(url("account_two_factor")).context["form"].secret
    done = client.post(url("account_two_factor"), {"code": code_for(secret)})
    return secret, done.context["codes"]


def give_code(client, code):
    return client.post(url("mfa_authenticate"), {"code": code})


def idle(client, minutes):
    session = client.session
    session[AUTHENTICATED_AT] -= minutes * 60
    session.save()


def everything_stored():
    """The main database as text, with sessions decoded."""
    models = [one for one in apps.get_models() if router.db_for_read(one) == "default"]
    rows = [value for one in models for row in one._base_manager.values_list() for value in row]
    rows += [one.get_decoded() for one in Session.objects.all()]
    return str([bytes(one) if isinstance(one, memoryview) else one for one in rows])


@contextmanager
def undone_by_a_restore(*models):
    """Afterwards these tables are as they were before, with the counters that a restore takes."""
    rows = [row for model in (*models, Install, JournalCursor) for row in model.objects.all()]
    if not all(model.objects.exists() for model in models):
        pytest.fail("There is nothing to bring back.")
    yield
    with transaction.atomic():
        for row in rows:
            row.save()
