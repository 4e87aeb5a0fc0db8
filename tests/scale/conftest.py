import json
from contextlib import ExitStack
from itertools import count

import pytest
from django.db import connections
from django.test.utils import CaptureQueriesContext

from lifecycle import sql
from tests.support.company import said
from tests.support.importing import imported


@pytest.fixture
def statements(monkeypatch):
    """`statements(work)` gives every statement that it sends to either database."""
    run = sql.run

    def statements(work):
        plain = []
        with monkeypatch.context() as patch, ExitStack() as stack:
            patch.setattr(sql, "run", lambda text, params: plain.append(text) or run(text, params))
            seen = [stack.enter_context(CaptureQueriesContext(one)) for one in connections.all()]
            work()
        return plain + [query["sql"] for one in seen for query in one]

    return statements


@pytest.fixture
def fill(tmp_path):
    """Import so many new conversations. Each has the word `common` and one like `own7`."""
    numbers = count()

    def fill(company, number, agent="bulk", length=2):
        with (tmp_path / "bulk.jsonl").open("w") as file:
            for _, n in zip(range(number), numbers, strict=False):
                messages = [said(f"common own{n}")] * length
                file.write(json.dumps({"messages": messages}) + "\n")
        assert imported(company, tmp_path / "bulk.jsonl", agent=agent).problems == []

    return fill
