"""Delete your own copies when Vak erases. Here they are files in FOLDER, named by Vak's ids.

pip install standardwebhooks
VAK_WEBHOOK_SECRET=... python erasure_webhook.py FOLDER PORT
"""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from wsgiref.simple_server import make_server
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from standardwebhooks import Webhook, WebhookVerificationError


def receiver(folder: Path) -> WSGIApplication:
    def receive(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        body = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
        headers = {
            f"webhook-{name}": environ.get(f"HTTP_WEBHOOK_{name.upper()}", "")
            for name in ("id", "timestamp", "signature")
        }
        try:
            message = Webhook(os.environ["VAK_WEBHOOK_SECRET"]).verify(body, headers)
        except WebhookVerificationError:
            start_response("401 Unauthorized", [])
            return []
        if message["type"] == "erasure.committed":
            data = message["data"]
            # A copy of a group chat holds the erased person's turns, so it goes too.
            gone = {*data["ids"], *data["partly_erased_ids"]}
            for copy in folder.iterdir():
                if copy.name in gone or data["scope"].startswith("tenant:"):
                    copy.unlink()
        # Answer only now: a required webhook's answer goes on the receipt.
        start_response("204 No Content", [])
        return []

    return receive


if __name__ == "__main__":
    make_server("127.0.0.1", int(sys.argv[2]), receiver(Path(sys.argv[1]))).serve_forever()
