"""An agent's endpoints on outside channels: who may write in, and what goes out."""
