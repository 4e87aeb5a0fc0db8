from importlib import import_module

from django.apps import AppConfig


class ErasureConfig(AppConfig):
    name = "erasure"

    def ready(self) -> None:
        # Importing it registers its journal entries, which catching up must know.
        import_module("erasure.entries")
