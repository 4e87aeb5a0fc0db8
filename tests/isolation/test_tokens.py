from collections import defaultdict
from uuid import uuid4

import pytest

from lifecycle.access import tokens
from lifecycle.access.models import Token
from lifecycle.access.revocations import revoke_token
from tests.api.test_access import ROUTES


@pytest.mark.parametrize("holder", ["agent", pytest.param("owner", marks=pytest.mark.soak)])
def test_no_route_takes_a_revoked_token(acme, holder, monkeypatch):
    """Each finds the process still remembering it from a turn."""
    api = acme.api(holder)
    assert api.get(f"/v1/conversations/{acme.talk('x')}/items").status_code == 200
    remembered = dict(tokens._known)
    revoke_token(Token.objects.get().id, actor=acme.owner)
    answers = {}
    for route in ROUTES:
        monkeypatch.setattr(tokens, "_known", dict(remembered))
        method, path = route.format_map(defaultdict(uuid4)).split()
        answers[route] = api.call(method, f"/v1/{path}").status_code
    assert answers == dict.fromkeys(ROUTES, 401)
