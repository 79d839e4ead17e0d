"""Where text and vectors are kept: rows that are appended or overwritten, and never resized or deleted.

`secure_delete` alone is not enough. When SQLite rebalances a table it can leave a copy of a moved row in
a page's unused space, and deleting the row later misses the copy. A row that keeps its size never moves.
"""

from sqlite3 import Connection

_SMALLEST_STEP = 64
_SIZE_BITS = 3
"""Sizes are rounded up to this many significant bits, so that a spare slot soon finds a new use."""


def _size_for(data: bytes) -> int:
    step = max(_SMALLEST_STEP, 1 << max(0, len(data).bit_length() - _SIZE_BITS))
    return max(step, -(-len(data) // step) * step)


def fill(db: Connection, data: bytes, old: int | None) -> int:
    """Stores `data` in place of what the slot `old` holds, and gives the slot that it is in."""
    size = _size_for(data)
    padded = data.ljust(size, b"\0")
    overwrite = "UPDATE slots SET data = ? WHERE slot = ? AND length(data) = ?"
    if old is not None:
        if db.execute(overwrite, (padded, old, size)).rowcount:
            return old
        release(db, old)
    spare = db.execute("SELECT slot FROM spare WHERE size = ? LIMIT 1", (size,)).fetchone()
    if spare is None:
        return db.execute("INSERT INTO slots (data) VALUES (?)", (padded,)).lastrowid or 0
    slot: int = spare[0]
    db.execute("DELETE FROM spare WHERE size = ? AND slot = ?", (size, slot))
    db.execute(overwrite, (padded, slot, size))
    return slot


def release(db: Connection, slot: int) -> None:
    db.execute("UPDATE slots SET data = zeroblob(length(data)) WHERE slot = ?", (slot,))
    db.execute("INSERT INTO spare SELECT length(data), slot FROM slots WHERE slot = ?", (slot,))
