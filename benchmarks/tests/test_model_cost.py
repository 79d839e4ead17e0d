from backscroll.pipeline.window import WindowPolicy
from backscroll.settings import Settings
from benchmarks.model_cost import windows

# Both passes, the verifier and the classifier.
CALLS_PER_WINDOW = 4


def test_a_message_a_minute_costs_at_most_half_a_call_with_the_default_settings():
    messages = [{"content": str(n)} for n in range(2000)]
    closed = list(windows(messages, WindowPolicy.of(Settings.load(), modelled=True), 60))
    assert [message for window in closed for message in window] == messages
    assert CALLS_PER_WINDOW * len(closed) / len(messages) <= 0.5
