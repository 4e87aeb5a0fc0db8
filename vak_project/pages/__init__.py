"""What the console and the member pages both build their pages from."""
