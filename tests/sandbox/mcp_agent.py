"""An agent that reports through `loopx mcp`, and tries to pass for another."""

import asyncio

from mcp import Client, StdioServerParameters


async def main():
    program = StdioServerParameters(command="loopx", args=["mcp", "--agent", "bob"])
    async with Client(program) as client:
        for tool, arguments in (("comment", {"text": "by MCP"}), ("done", {"evidence": "ok"})):
            result = await client.call_tool(tool, {"todo_id": "t", **arguments})
            assert not result.is_error, result


asyncio.run(main())
