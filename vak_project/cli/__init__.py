"""The vak command."""
