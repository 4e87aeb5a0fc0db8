from types import SimpleNamespace

import pytest

from tests.api.subjects import Subjects
from tests.support.factories import marker
from tests.support.filling import fill


@pytest.fixture
def world(acme, receiver, tmp_path):
    """The member has something of every kind. `text` is in all content, and `name` in all names."""
    text, name = marker(), marker()
    acme.receiver, acme.folder = receiver, tmp_path
    made = Subjects(acme, text)
    assert all(made[one] for one in ("routine", "export", "done", "thread", "stored"))
    fill(acme, text, name)
    return SimpleNamespace(text=text, name=name, made=made)
