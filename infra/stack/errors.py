"""The launcher's one error."""


class StackError(Exception):
    """A server could not be fetched or started. The message says why."""
