from lifecycle.importers.importing import Choices, run_import


def imported(company, path, *, actor=None, **choices):
    """Import to the end, and give the report."""
    *_, report = run_import(path, Choices(**choices), actor=actor or company.owner)
    return report
