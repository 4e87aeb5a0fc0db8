from contextlib import ExitStack

import pytest
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from vak_langgraph import VakSaver, VakStore

from lifecycle.ids import parse_id
from tests.api.conftest import base_url  # noqa: F401


@pytest.fixture
def new_saver(acme, base_url):  # noqa: F811
    """Each is as in a process of its own."""
    with ExitStack() as made:
        yield lambda agent="agent": made.enter_context(VakSaver(base_url, acme.api(agent).token))


@pytest.fixture
def saver(new_saver):
    return new_saver()


@pytest.fixture
def store(acme, base_url):  # noqa: F811
    with VakStore(base_url, acme.api().token) as made:
        yield made


class State(MessagesState):
    note: str


def echo(state):
    return {"messages": [AIMessage(f"re: {state['messages'][-1].content}")]}


def graph_of(saver, node=echo, state=State, store=None):
    builder = StateGraph(state).add_node("reply", node).add_edge(START, "reply")
    return builder.compile(checkpointer=saver, store=store)


def on(thread, person=None):
    return {"configurable": {"thread_id": thread} | ({"vak_person": person} if person else {})}


def chat(saver, thread, text, person=None, **state):
    """Take one turn, and give the text of all that the graph then remembers."""
    done = graph_of(saver).invoke({"messages": [("user", text)], **state}, on(thread, person))
    return [message.content for message in done["messages"]]


def remembered(saver, thread):
    return [one.content for one in graph_of(saver).get_state(on(thread)).values.get("messages", ())]


def node_of(acme, thread):
    return parse_id(
        acme.api().post("/v1/threads/read", {"thread_id": thread}).json()["conversation"]
    )
