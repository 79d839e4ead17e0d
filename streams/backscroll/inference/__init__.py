"""The embedder and the chat-model client."""
