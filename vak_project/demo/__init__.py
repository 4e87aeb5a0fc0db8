"""A small made-up company, built through the same actions that users call."""
