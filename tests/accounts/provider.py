"""Runs oidc-provider-mock on loopback, at the port given."""

import re
import sys

from oidc_provider_mock import app
from oidc_provider_mock._storage import AuthorizationCode, storage


def auth_time(code):
    """The mock gives none of itself, so a test sets it among the user's claims."""
    return storage.get_user(code.user_id).claims.get("auth_time")


def without_outside_styles(response):
    if response.mimetype == "text/html":
        response.set_data(
            re.sub(rb"<link[^>]*>", b'<link rel="icon" href="data:,">', response.data)
        )
    return response


if __name__ == "__main__":
    AuthorizationCode.get_auth_time = auth_time
    provider = app()
    provider.after_request(without_outside_styles)
    provider.run("127.0.0.1", int(sys.argv[1]))
