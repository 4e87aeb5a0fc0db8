"""A LangGraph chat whose checkpoints and long-term memory are in Vak.

VAK_URL=http://127.0.0.1:8000 VAK_TOKEN=... python langgraph_chat.py PERSON THREAD TEXT
"""

import sys
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langgraph.config import get_store
from langgraph.graph import START, MessagesState, StateGraph
from vak_langgraph import ThreadEnded, VakSaver, VakStore


def reply(state: MessagesState, config: RunnableConfig) -> dict[str, Any]:
    """Call your model here."""
    store, namespace = (
        get_store(),
        ("people", config["configurable"]["vak_person"].replace(".", "")),
    )
    first = store.get(namespace, "first")
    words = first.value["words"] if first else state["messages"][-1].text
    if first is None:
        store.put(namespace, "first", {"words": words})  # It is about the run's vak_person.
    return {"messages": [AIMessage(f"Message {len(state['messages'])}. You first said: {words}")]}


def answer(person: str, thread: str, text: str) -> str:
    builder = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply")
    with VakSaver() as saver, VakStore() as store:
        graph = builder.compile(checkpointer=saver, store=store)
        config: RunnableConfig = {"configurable": {"thread_id": thread, "vak_person": person}}
        turn: Any = {"messages": [("user", text)]}
        try:
            # A thread that was trashed or erased reads as empty, so this starts afresh.
            state = graph.invoke(turn, config)
        except ThreadEnded:
            # A 404 or a 410 during the run. Send nothing from before again, not even this turn.
            return "This conversation was deleted. Your next message starts a new one."
    return str(state["messages"][-1].text)


if __name__ == "__main__":
    print(answer(*sys.argv[1:]))
