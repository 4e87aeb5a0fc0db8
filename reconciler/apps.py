from importlib import import_module

from django.apps import AppConfig

from lifecycle import hooks


class ReconcilerConfig(AppConfig):
    name = "reconciler"

    def ready(self) -> None:
        # Importing it registers its journal entry, which catching up must know.
        import_module("reconciler.controls")
        hooks.wakers.append(import_module("reconciler.tasks").wake)
