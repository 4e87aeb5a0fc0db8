import io
import json
import threading
import zipfile
from datetime import UTC, datetime, timedelta

from governance.exports.building import carry_out
from governance.exports.requests import download
from lifecycle.importers.importing import Choices, run_import

_TODAY = datetime.now(UTC)


def imported(company, path, *, actor=None, **choices):
    """Import to the end, and give the report."""
    *_, report = run_import(path, Choices(**choices), actor=actor or company.owner)
    return report


def save_bundle(company, export, path):
    carry_out(export.pk)
    path.write_bytes(b"".join(download(export.pk, actor=company.steward)))
    return path


def wait_for_imports():
    for thread in threading.enumerate():
        if thread.name == "import":
            thread.join()


def posted(user, text, days_ago=1.0, **fields):
    """A message of Slack's."""
    ts = f"{(_TODAY - timedelta(days=days_ago)).timestamp():.6f}"
    return {"type": "message", "user": user, "text": text, "ts": ts, **fields}


def slack_export(files=None, **channels):
    """A ZIP archive's bytes. `files` has each attachment's bytes by its id."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        listing = [{"id": f"C-{name}", "name": name} for name in channels]
        archive.writestr("channels.json", json.dumps(listing))
        for name, messages in channels.items():
            archive.writestr(f"{name}/2020-01-01.json", json.dumps(messages))
        for file_id, data in (files or {}).items():
            archive.writestr(f"__uploads/{file_id}/notes.txt", data)
    return packed.getvalue()
