"""Data in an earlier schema opens with any command."""

import sys

from tests.installs.test_disasters import chats
from tests.support.install import ROOT, Install


def test_both_stores_are_migrated_before_anything_new_is_read(install):
    install.init()
    (chat,) = chats(install, "kept")
    manage = Install(install.home, (sys.executable, str(ROOT / "manage.py")))
    manage.run("migrate", "lifecycle", "0008")
    manage.run("migrate", "keystore", "0004", "--database", "keys")

    assert install.vak(f"data cat {chat}")[0]["content"] == "common kept"
    assert install.vak("runs list") == []


def test_runs_and_schedules_from_before_they_were_nodes_get_theirs(install):
    install.init()
    chats(install, "kept")
    (agent,) = install.vak("agents list")
    schedule = install.vak(f"schedules create {agent['name']} '0 0 1 1 *'")
    install.vak(f"schedules run {schedule['id']}")
    manage = Install(install.home, (sys.executable, str(ROOT / "manage.py")))
    manage.run("migrate", "lifecycle", "0014")

    counts = install.vak(f"data erase --scope agent:{agent['name']} --preview")["preview"]
    assert (counts["runs"], counts["schedules"]) == (1, 1)
