"""`backscroll serve`: the HTTP API, MCP over HTTP, and the inspector."""
