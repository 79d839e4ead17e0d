"""The profile as Markdown."""

from backscroll.engine.dispatch import Call, handles
from backscroll.model.requests import Summarize
from backscroll.model.results import Summary
from backscroll.recall.summary import summary


@handles(Summarize)
async def summarize(call: Call, request: Summarize) -> Summary:
    return Summary(summary=await summary(call.profile, request.session_id, request.max_characters))
