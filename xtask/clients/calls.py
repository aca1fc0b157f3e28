"""Has a Python SDK list tools and make the calls of a plan, and prints what it got.

The plan comes from xtask/src/interop/sdk.rs.
"""

import asyncio
import json
import sys
from contextlib import asynccontextmanager

import mcp
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client

plan = json.loads(sys.argv[1])
questions = []


async def answer(_context, question):
    questions.append(question)
    return mcp.types.ElicitResult(action="accept", content=plan["answer"])


@asynccontextmanager
async def connect():
    transport = {
        "http": lambda url: url,
        "sse": sse_client,
        "stdio": lambda command: stdio_client(mcp.StdioServerParameters(command=command)),
    }[plan["transport"]](plan["target"])
    if plan["library"].startswith("1."):
        async with transport as streams, mcp.ClientSession(*streams) as session:
            await session.initialize()
            yield session
    else:
        async with mcp.Client(transport, mode=plan["mode"], elicitation_callback=answer) as client:
            yield client


def on_the_wire(model):
    return model.model_dump(mode="json", by_alias=True, exclude_unset=True)


async def main():
    async with connect() as client:
        tools = on_the_wire(await client.list_tools())["tools"]
        results = [on_the_wire(await client.call_tool(**call)) for call in plan["calls"]]
    print(json.dumps({"tools": tools, "results": results, "questions": len(questions)}))


asyncio.run(asyncio.wait_for(main(), 60))
