"""Opens the envelope, checking it on the way."""


def result(response, status=200):
    reply = response.json()
    assert (response.status_code, reply["success"], reply["errors"], reply["messages"]) == (
        status,
        True,
        [],
        [],
    )
    return reply["result"]


def refusal(response, status):
    """The error's message."""
    reply = response.json()
    assert (response.status_code, reply["success"], reply["result"]) == (status, False, None), reply
    (error,) = reply["errors"]
    assert type(error["code"]) is int
    return error["message"]
