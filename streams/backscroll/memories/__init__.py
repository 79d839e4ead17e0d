"""How statements become memories: chains, their versions, and the markers of deletions."""
