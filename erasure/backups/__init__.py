"""Backups, restore and sync. A backup has ciphertext; each destination has one key store."""
