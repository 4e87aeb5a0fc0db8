"""Acting on the ticked rows of a list, through one preview."""
