"""How long things are kept: labels, what they come to, and what then falls due."""
