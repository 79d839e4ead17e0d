"""Bots that watch channels and answer from them: `watcher` is the core, and a platform adapts to it."""
