"""Finding, reading and organising conversations."""
