"""What every kind of node shares: its row, its tabs, its lineage and its moves."""
