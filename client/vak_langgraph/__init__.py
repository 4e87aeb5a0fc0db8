"""A LangGraph checkpointer and store that keep their data in Vak."""

from vak_langgraph.connection import ThreadEnded, VakError
from vak_langgraph.copier import copy_threads
from vak_langgraph.saver import VakSaver
from vak_langgraph.store import VakStore

__all__ = ["ThreadEnded", "VakError", "VakSaver", "VakStore", "copy_threads"]
