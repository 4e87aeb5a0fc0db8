"""Telling which conversation a run read its state from.

A subgraph's first checkpoint has the outer state in it, but no parent for Vak to miss. Only the
run's own context can say that this state is of a conversation that has since ended.
"""

from contextvars import ContextVar
from dataclasses import dataclass

from langchain_core.runnables import RunnableConfig

# LangGraph puts it in the config of a run, and not in that of a look at the state.
_RUNTIME = "__pregel_runtime"


@dataclass
class Life:
    """One conversation under a thread's id. It has none until the first save."""

    conversation: str | None = None


@dataclass
class Run:
    saver: int
    thread_id: str
    life: Life | None = None


_current: ContextVar[Run | None] = ContextVar("vak_run", default=None)


def begin(saver: object, config: RunnableConfig) -> Run | None:
    """None unless this read starts a run. Call it in the graph's own context, not a worker's."""
    given = config["configurable"]
    if _RUNTIME not in given or given.get("checkpoint_ns"):
        return None
    _current.set(run := Run(id(saver), str(given["thread_id"])))
    return run


def life_of(saver: object, config: RunnableConfig) -> Life | None:
    given, run = config["configurable"], _current.get()
    if run and _RUNTIME in given:
        return (
            run.life if (run.saver, run.thread_id) == (id(saver), str(given["thread_id"])) else None
        )
    return None
