"""The server: the tools, and the summary as a resource."""

import logging
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib.metadata import version
from typing import Any

import orjson
from mcp import MCPError, stdio_server, types
from mcp.server import Server, ServerRequestContext
from mcp.shared.message import SessionMessage

from backscroll.mcp.limits import checked_lines
from backscroll.mcp.target import Target
from backscroll.mcp.tools import TOOLS
from backscroll.model.errors import BackscrollError, Unauthorized, explain
from backscroll.model.fields import without_nulls
from backscroll.model.wire import quote_value

log = logging.getLogger(__name__)

Context = ServerRequestContext[Any]

INSTRUCTIONS = (
    "Long-term memory that outlasts this conversation, and that other agents and people may share. "
    "Call `recall` before you start a task or ask what the user may have said before. "
    "Call `remember` when you learn a preference, decision or fact that will matter later."
)
SUMMARY = types.Resource(
    uri="backscroll://summary",
    name="summary",
    title="Memory summary",
    description="What is remembered now, in brief. Read it at the start of a conversation.",
    mime_type="text/markdown",
)


def create_server(target_of: Callable[[Context], Target]) -> Server[Any]:
    async def list_tools(context: Context, _: object) -> types.ListToolsResult:
        read_only = target_of(context).read_only
        offered = [tool.declaration for tool in TOOLS.values() if not (read_only and tool.writes)]
        return types.ListToolsResult(tools=offered)

    async def call_tool(context: Context, call: types.CallToolRequestParams) -> types.CallToolResult:
        if call.name not in TOOLS:
            raise MCPError(types.INVALID_PARAMS, f"there is no tool {quote_value(call.name)}")
        tool, given = TOOLS[call.name], without_nulls(call.arguments or {})
        try:
            if tool.writes and target_of(context).read_only:
                raise Unauthorized("this token may only read")
            result = await tool.call(target_of(context), given)
        except Exception as error:
            # As a result and not a protocol error, so that the model reads it and can correct its call.
            return types.CallToolResult(content=[types.TextContent(text=_reason(error))], is_error=True)
        text = types.TextContent(text=orjson.dumps(result).decode())
        return types.CallToolResult(content=[text], structured_content=result)

    async def list_resources(_context: Context, _: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=[SUMMARY])

    async def list_templates(_context: Context, _: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[])

    async def read(context: Context, wanted: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        if wanted.uri != SUMMARY.uri:
            raise MCPError(types.INVALID_PARAMS, f"there is no resource {quote_value(wanted.uri)}")
        try:
            target = target_of(context)
            summary = await target.profile.summary(sessions=target.sessions)
        except Exception as error:
            raise MCPError(types.INTERNAL_ERROR, _reason(error)) from None
        contents = types.TextResourceContents(uri=SUMMARY.uri, mime_type=SUMMARY.mime_type, text=summary)
        return types.ReadResourceResult(contents=[contents])

    return Server(
        "backscroll",
        version=version("backscroll"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read,
    )


async def serve_stdio(target: Target) -> None:
    """Until stdin ends."""
    server = create_server(lambda _: target)

    async def refuse(reason: str) -> None:
        error = types.ErrorData(code=types.INVALID_REQUEST, message=reason)
        await writer.send(SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=None, error=error)))

    # The SDK only iterates over the file that it is given.
    lines: Any = checked_lines(sys.stdin.buffer, refuse)
    async with stdio_server(lines) as (reader, writer):
        # The SDK diverts the descriptor, but text left in Python's buffer would reach it once it is restored.
        with redirect_stdout(sys.stderr):
            await server.run(reader, writer, server.create_initialization_options())


def _reason(error: Exception) -> str:
    if not isinstance(error, BackscrollError):
        log.error("A request failed: %s", explain(error))
    return explain(error)
