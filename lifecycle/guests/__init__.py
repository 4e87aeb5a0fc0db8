"""People with no account, who open their own pages by a link."""
