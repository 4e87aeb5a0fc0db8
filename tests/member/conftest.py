from urllib.parse import urlsplit

import pytest
from django.urls import reverse

from tests.console.visitor import stranger, visit


def me(name, *args, **query):
    return reverse(f"member:{name}", args=args, query=query)


def link_for(acme, person, by="agent", **options):
    answer = acme.api(by).post("/v1/guest_links", {"person": person, **options})
    assert answer.status_code == 201, answer.text
    return urlsplit(answer.json()["url"]).path


def guest(acme, person, by="agent"):
    client = stranger()
    assert client.get(link_for(acme, person, by)).url == me("home")
    return client


def shown(response):
    return [card.node.id for card in response.context["cards"]]


@pytest.fixture
def member(acme):
    return visit(acme, "member")


@pytest.fixture
def chat(acme):
    return acme.talk("My parcel is late", person=acme.email("member"))
