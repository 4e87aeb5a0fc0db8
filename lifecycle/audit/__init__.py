"""The hash-chained, content-free record of what happened."""
