"""The built wheel, away from the checkout, as this user and as an ordinary one."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import urllib.request
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.support.install import ROOT, Install

# An account with no files and no rights.
ORDINARY = ("setpriv", "--reuid=1", "--regid=1", "--clear-groups")


@pytest.fixture(scope="module")
def unpacked():
    """The wheel and its dependencies in a folder that anyone can read."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        site = folder / "site"
        skipped = shutil.ignore_patterns(
            "*.pth", "vak-*", "playwright", "mypy*", "botocore", "faker"
        )
        shutil.copytree(sysconfig.get_path("purelib"), site, ignore=skipped)
        (wheel,) = WheelBuilder(str(ROOT)).build(directory=name, versions=["standard"])
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(site)
        subprocess.run(["chmod", "-R", "a+rX", name], check=True)
        yield folder


def python_for_anyone():
    version = "python{}.{}".format(*sys.version_info)
    python = shutil.which(version, path="/usr/bin:/usr/local/bin")
    if not python:
        pytest.skip(f"There is no system-wide {version} for an ordinary user to run.")
    return python


@pytest.mark.parametrize("user", [pytest.param("this", marks=pytest.mark.soak), "ordinary"])
def test_it_serves_pages_and_static_files(unpacked, user):
    place = unpacked / user
    place.mkdir()
    command = [sys._base_executable]
    if user == "ordinary" and os.geteuid() == 0:
        os.chown(place, 1, 1)
        command = [*ORDINARY, python_for_anyone()]
    command += ["-c", "from vak_project.cli.main import main; main()"]
    install = Install(place / "home", command, PYTHONPATH=str(unpacked / "site"), HOME=str(place))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        install.serve()
        with opener.open(install.setup_url) as page:
            assert b"vak/console.css" in page.read()
        with opener.open(f"{install.url}/static/vak/console.css") as styles:
            assert styles.read() == (ROOT / "static" / "vak" / "console.css").read_bytes()
        assert len(install.json("demo")["links"]) == 5
    finally:
        install.stop()
