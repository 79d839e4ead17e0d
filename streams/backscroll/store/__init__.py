"""Where state lives: the `Store` interface, its two implementations, and the records kept in them."""
