#!/usr/bin/env python
"""Django's own commands, on the install that VAK_HOME names."""

import sys

from django.conf import settings
from django.core.management import execute_from_command_line

from lifecycle.errors import VakError
from vak_project.setup import open_install, setup_django

WITHOUT_DATABASE = {"check", "diffsettings", "findstatic", "help", "version"}

if __name__ == "__main__":
    setup_django()
    command = sys.argv[1] if len(sys.argv) > 1 else "help"
    try:
        # `check --deploy` judges the signing secret, which comes from the root key.
        needs_a_key = "--deploy" in sys.argv and not settings.ROOT_KEY_FILE.exists()
        if needs_a_key or (command not in WITHOUT_DATABASE and not command.startswith("-")):
            # These two are how a developer changes the schema, so they must find it unchanged.
            open_install(migrate=command not in ("makemigrations", "migrate"))
    except VakError as error:
        sys.exit(str(error))
    execute_from_command_line(sys.argv)
