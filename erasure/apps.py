from importlib import import_module

from django.apps import AppConfig


class ErasureConfig(AppConfig):
    name = "erasure"

    def ready(self) -> None:
        # Importing a module registers its journal entries, which catching up must know.
        for module in ("batches", "entries", "evidence", "subjects"):
            import_module(f"erasure.{module}")
        sources = import_module("governance.exports.audit").receipt_sources
        sources.append(import_module("erasure.receipts").signed_receipts)
