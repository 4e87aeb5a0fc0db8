from importlib import import_module

from django.apps import AppConfig


class GovernanceConfig(AppConfig):
    name = "governance"

    def ready(self) -> None:
        # Importing a module registers its journal entries, which catching up must know.
        import_module("governance.holds")
        import_module("governance.retention")
