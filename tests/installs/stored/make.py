"""Store the demo, a LangGraph thread and an erasure, as a checkout of Vak writes them.

python -m tests.installs.stored.make NAME [CHECKOUT]
"""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from erasure.backups.postgres import _program
from tests.support.install import ROOT, Install
from vak_project.home import Home

FOLDER = Path(__file__).parent
PASSPHRASE = "this install holds only made-up data"


def postgres(name, install, *arguments):
    address = ("-h", Home(install.home).sockets, "-U", "vak", "-d", "postgres")
    subprocess.run([_program(name, 18), *address, *arguments], check=True)


def fill(install, checkout):
    install.run("demo")
    token = install.token("--agent", "grapher")
    install.serve()
    chat = (checkout / ".venv/bin/python", checkout / "docs/examples/langgraph_chat.py")
    for person, text in (("ana", "My parcel is late."), ("bo", "Mine too."), ("ana", "Any news?")):
        environment = install.environment | {"VAK_URL": install.url, "VAK_TOKEN": token}
        subprocess.run([*chat, person, "ticket-7", text], env=environment, check=True)
    install.stop()
    erased = install.conversation("forgettable words")
    receipt = install.json("data", "receipt", install.erase(erased)["id"])
    (tenant,) = install.rows("SELECT id FROM lifecycle_tenant")
    hold = install.vak(f"data hold create --scope tenant:{tenant[0]} --reason Everything")
    install.vak(f"data export --hold {hold['id']} --to bundle.zip")
    return {"erased": erased, "receipt": receipt, "hold": hold["id"]}


def make(name, checkout=ROOT):
    checkout = Path(checkout)
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        install = Install(work / "live", (str(checkout / ".venv/bin/vak"),))
        try:
            (work / "facts.json").write_text(json.dumps(fill(install, checkout)))
            (work / "public.pem").write_text(install.text("data keys public"))
            postgres("pg_dump", install, "-Fc", "-Z0", "-f", work / "dump")
            leave_out = shutil.ignore_patterns("postgres", "runtime")
            shutil.copytree(install.home, work / "home", ignore=leave_out)
            install.vak("data keys escrow --to escrow.json --passphrase-file -", stdin=PASSPHRASE)
            install.vak("data backup create --to backups")
        finally:
            install.stop()
        kept = "home dump backups escrow.json bundle.zip facts.json public.pem"
        with tarfile.open(FOLDER / f"{name}.tar.xz", "x:xz") as archive:
            for one in kept.split():
                archive.add(work / one, one)


if __name__ == "__main__":
    make(*sys.argv[1:])
