"""The Agents SDK with its real model classes. Only the model provider's answers are scripted."""

import asyncio
import json

import httpx2
import pytest
from agents import (
    Agent,
    OpenAIChatCompletionsModel,
    OpenAIConversationsSession,
    OpenAIResponsesModel,
    Runner,
    function_tool,
)
from openai import AsyncOpenAI

from lifecycle.ids import parse_id

CITIES = ["Oslo", "Lima", "Pune"]


@function_tool
def weather(city: str) -> str:
    return f"dry in {city}"


def responses_answer(step, city):
    if step % 2:
        text = {"type": "output_text", "text": f"No rain in {city}.", "annotations": []}
        item = {"type": "message", "id": f"msg_{step}", "role": "assistant", "content": [text]}
    else:
        item = {"type": "function_call", "id": f"fc_{step}", "call_id": f"call_{step}"}
        item |= {"name": "weather", "arguments": json.dumps({"city": city})}
    thought = {"type": "reasoning", "id": f"rs_{step}", "summary": []}
    output = [thought, item | {"status": "completed"}]
    return {"id": f"resp_{step}", "object": "response", "created_at": 1, "output": output}


def chat_answer(step, city):
    message = {"role": "assistant", "content": f"No rain in {city}."}
    if not step % 2:
        function = {"name": "weather", "arguments": json.dumps({"city": city})}
        calls = [{"id": f"call_{step}", "type": "function", "function": function}]
        message = {"role": "assistant", "content": None, "tool_calls": calls}
    choice = {"index": 0, "finish_reason": "stop", "message": message}
    return {"id": "c", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}


@pytest.mark.parametrize(
    ("model_class", "answer"),
    [(OpenAIResponsesModel, responses_answer), (OpenAIChatCompletionsModel, chat_answer)],
)
def test_three_turns_with_tools(acme, base_url, model_class, answer):
    prompts, token = [], acme.api().token

    def provider(request):
        step = len(prompts)
        prompts.append(json.loads(request.content))
        return httpx2.Response(200, json=answer(step, CITIES[step // 2]))

    async def converse():
        scripted = httpx2.AsyncClient(transport=httpx2.MockTransport(provider))
        async with (
            AsyncOpenAI(
                base_url="http://127.0.0.1/v1", api_key="-", http_client=scripted
            ) as models,
            AsyncOpenAI(
                base_url=base_url, api_key=token, default_headers={"Vak-Person": "u1"}
            ) as vak,
        ):
            agent = Agent(name="Forecaster", model=model_class("m", models), tools=[weather])
            session = OpenAIConversationsSession(openai_client=vak)
            for city in CITIES:
                result = await Runner.run(agent, f"Rain in {city}?", session=session)
                assert result.final_output == f"No rain in {city}."
            before = await session.get_items()
            assert await session.get_items(limit=2) == before[-2:]
            assert await session.pop_item() == before[-1]
            assert await session.get_items() == before[:-1]
            return session.session_id

    conversation = asyncio.run(converse())

    history = json.dumps(prompts[-1])
    expected = [
        text
        for city in CITIES
        for text in (f"Rain in {city}?", f"dry in {city}", f"No rain in {city}.")
    ][:-1]
    assert [history.count(text) for text in expected] == [1] * len(expected)
    assert sorted(expected, key=history.index) == expected
    if model_class is OpenAIResponsesModel:
        sent = prompts[-1]["input"]
        assert [one["id"] for one in sent if one.get("type") == "reasoning"][:2] == ["rs_0", "rs_1"]
        assert {one["id"][:3] for one in sent[:8] if one["type"] == "function_call"} == {"fc_"}
    assert acme.find('"dry in Lima"') == [parse_id(conversation)]
