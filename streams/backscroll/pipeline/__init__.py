"""The stages from message to memory: deduplicate, window, extract, verify, classify, emit and embed."""
