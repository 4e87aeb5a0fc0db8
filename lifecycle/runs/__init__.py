"""Schedules, and the record of each piece of work: Vak's own, or what a runtime claims."""
