from importlib import import_module

from django.apps import AppConfig


class LifecycleConfig(AppConfig):
    name = "lifecycle"

    def ready(self) -> None:
        # Importing a module registers its journal entries, which catching up must know.
        for module in (
            "access.revocations",
            "catalog.states",
            "conversations.retractions",
            "tenants.states",
        ):
            import_module(f"lifecycle.{module}")
