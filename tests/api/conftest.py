import pytest
from openai import OpenAI

from tests.support.servers import serving


@pytest.fixture
def base_url(stores):
    from vak_project.wsgi import application

    with serving(application) as url:
        yield f"{url}/v1"


@pytest.fixture
def client(acme, base_url):
    """The real OpenAI client, with an agent's token."""
    with OpenAI(base_url=base_url, api_key=acme.api().token, max_retries=0) as made:
        yield made
