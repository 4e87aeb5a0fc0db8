"""When things happen: the loop that plans and carries out every destructive step."""
