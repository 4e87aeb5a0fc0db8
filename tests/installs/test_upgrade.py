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
