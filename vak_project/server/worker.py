"""What the supervisor runs as the worker."""

from importlib import import_module

from vak_project.setup import setup_django

if __name__ == "__main__":
    setup_django()
    import_module("reconciler.worker").work()
