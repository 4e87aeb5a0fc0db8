"""LangGraph threads: conversations that also keep a graph's checkpoints."""
