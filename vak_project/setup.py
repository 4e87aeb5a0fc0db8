"""What every entry point does first. Django must be set up before any model is imported."""

import os
from importlib import import_module

import django

from vak_project.loading import loading


@loading()
def setup_django() -> None:
    os.umask(0o077)  # Everything that Vak writes is for its own user alone.
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "vak_project.settings")
    django.setup()


def open_install(*, migrate: bool = True) -> None:
    install = import_module("vak_project.server.install")
    install.prepare() if migrate else install.start_stores()
