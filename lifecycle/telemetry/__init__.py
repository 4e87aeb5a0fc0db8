"""Spans and logs from agents' runtimes, without their content."""
