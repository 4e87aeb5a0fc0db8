"""Planners. Each looks at the present state, changes nothing, and says what should happen."""
