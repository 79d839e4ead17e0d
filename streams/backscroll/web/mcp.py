"""MCP's streamable HTTP transport, at one URL for each profile."""

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from backscroll.mcp.limits import check_envelope
from backscroll.mcp.server import Context, create_server
from backscroll.mcp.target import Target
from backscroll.model.ids import ProfileRef
from backscroll.model.limits import HTTP_BODY_BYTES
from backscroll.web.routing import authenticate, profile_in_path, refuse_filters


class McpEndpoint:
    """It keeps no sessions: each request stands on its own token, and may go to any server."""

    def __init__(self) -> None:
        self.sessions = StreamableHTTPSessionManager(
            create_server(_target_of),
            stateless=True,
            json_response=True,
            max_request_body_size=HTTP_BODY_BYTES,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        caller, ref = authenticate(request), await profile_in_path(**request.path_params)
        caller.access.check(ref.namespace)
        refuse_filters(request, but=["sessions"])
        given = request.query_params.getlist
        further = [caller.profile(ProfileRef(ref.namespace, name)) for name in given("profiles")]
        sessions = given("sessions") or None
        request.state.target = Target.of(caller.profile(ref), further, sessions, caller.access.read_only)
        unread: list[Message] = []

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        async with request.app.state.uploads.read(request) as body:
            unread.append({"type": "http.request", "body": bytes(body)})
            body.clear()
            check_envelope(unread[0]["body"])
            await self.sessions.handle_request(scope, receive_again, send)


def _target_of(context: Context) -> Target:
    assert context.request is not None
    target: Target = context.request.state.target
    return target
