"""One profile as a Model Context Protocol server."""
