from importlib import import_module

from django.apps import AppConfig


class ReconcilerConfig(AppConfig):
    name = "reconciler"

    def ready(self) -> None:
        # Importing it registers its journal entry, which catching up must know.
        import_module("reconciler.controls")
        hooks, tasks = map(import_module, ("lifecycle.hooks", "reconciler.tasks"))
        hooks.wakers.append(tasks.wake)
        hooks.run_starters.append(tasks.start_run)
        hooks.key_copiers.append(tasks.copy_keys)
        import_module("reconciler.jobs").starters.append(tasks.start_job)
        import_module("reconciler.chores").starters.append(tasks.start_chore)
