"""Whether data may be destroyed: holds and retention."""
