"""`backscroll mcp`"""

import signal

from backscroll.cli import shell


def mcp(profile: shell.ProfileArgument) -> None:
    """Give an agent this profile as MCP tools, on stdin and stdout."""
    from backscroll.mcp.server import serve_stdio

    # The SDK reads stdin in a thread that cannot be cancelled, so Ctrl-C would wait for another line.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    shell.with_profile(profile, serve_stdio)
