from importlib import import_module

from django.apps import AppConfig


class LifecycleConfig(AppConfig):
    name = "lifecycle"

    def ready(self) -> None:
        # Importing a module registers its receiver, its lookup or its journal entries.
        for module in (
            "connections",
            "lookups",
            "access.factors",
            "access.passwords",
            "access.rates",
            "access.revocations",
            "artifacts.promotion",
            "artifacts.publishing",
            "artifacts.shares",
            "catalog.states",
            "channels.endpoints",
            "channels.senders",
            "conversations.retractions",
            "documents.choices",
            "documents.forgetting",
            "runs.schedules",
            "tenants.bindings",
            "tenants.states",
        ):
            import_module(f"lifecycle.{module}")
        listeners = import_module("lifecycle.audit.log").listeners
        listeners.append(import_module("lifecycle.evidence.outbox").add_transitions)
