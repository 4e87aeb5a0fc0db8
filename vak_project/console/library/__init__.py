"""The Library: artifacts, files and checkpoints."""
