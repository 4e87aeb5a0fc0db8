"""The screens for surviving a disaster: keys, backups, sync and integrity."""
