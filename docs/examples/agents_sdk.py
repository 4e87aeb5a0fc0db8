"""An OpenAI Agents SDK agent that keeps its history in Vak.

pip install openai-agents
export OPENAI_API_KEY=... VAK_URL=http://127.0.0.1:8000 VAK_TOKEN=...
python agents_sdk.py PERSON TEXT [CONVERSATION]
"""

import asyncio
import os
import sys
from urllib.parse import quote

from agents import Agent, OpenAIConversationsSession, RunConfig, Runner
from openai import APIStatusError, AsyncOpenAI

agent = Agent(name="Support", instructions="Answer briefly.")


async def answer(person: str, text: str, conversation: str | None = None) -> tuple[str, str]:
    """Give the id to use for the next turn, and what the agent said."""
    async with AsyncOpenAI(
        base_url=f"{os.environ['VAK_URL']}/v1",
        api_key=os.environ["VAK_TOKEN"],
        default_headers={"Vak-Person": "UTF-8''" + quote(person)},
    ) as vak:
        try:
            if conversation:
                await vak.conversations.retrieve(conversation)
        except APIStatusError as refusal:
            if refusal.status_code not in (404, 410):
                raise
            conversation = None  # It was trashed or erased, so start afresh.
        session = OpenAIConversationsSession(conversation_id=conversation, openai_client=vak)
        # The SDK's traces would copy each turn to where no erasure reaches.
        untraced = RunConfig(tracing_disabled=True)
        result = await Runner.run(agent, text, session=session, run_config=untraced)
        return session.session_id, result.final_output


if __name__ == "__main__":
    print(*asyncio.run(answer(*sys.argv[1:])), sep="\n")
