"""A loopback server that speaks the OpenAI protocol, and behaves or misbehaves as it is told.

    with ModelServer() as model:
        model.next("extract", Fault(429, retry_after=1), '{"memories": [')   # then the default script again
        model.always("verify", lambda call: {"verdicts": []})
        async with backend.connect(**model.settings) as memory: ...          # or model.environment

An action is a dict (sent as the JSON reply), a string (sent as it is), a `Fault`, `CutOff`, `Raw` or `Hold`,
None (the default script), or a function from the `Call` to any of these. The stage `ANY` matches every call.
"""

import hashlib
import json
import threading
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from backscroll.pipeline.classify.labels import CLASSIFY
from backscroll.pipeline.extract.detail_pass import DETAIL_PASS
from backscroll.pipeline.extract.full_pass import FULL_PASS
from backscroll.pipeline.verify.verifier import VERIFY
from backscroll.recall.answer.synthesis import ANSWER
from backscroll.recall.catch_up.points import CATCH_UP
from backscroll.recall.search.model_analysis import ANALYSE
from infra.harness.model_script import SCRIPT

ANY = "*"
PROMPTS = (FULL_PASS, DETAIL_PASS, VERIFY, CLASSIFY, ANALYSE, ANSWER, CATCH_UP)


@dataclass(frozen=True)
class Call:
    stage: str
    """That of one of `PROMPTS`, or "check" or "embed"."""
    instructions: str
    text: str
    body: dict
    key: str

    def scripted(self):
        """What the default script replies."""
        return SCRIPT[self.stage](self.text)


@dataclass(frozen=True)
class Fault:
    """An HTTP error. With no status, the connection is closed without a reply."""

    status: int | None
    message: str = "something went wrong"
    retry_after: float | str | None = None


@dataclass(frozen=True)
class CutOff:
    """A reply that ran out of tokens."""

    text: str = '{"memories": [{"lines": [1], "content": "Ana'


@dataclass(frozen=True)
class Raw:
    """A whole body, with status 200."""

    body: str
    content_type: str = "application/json"


@dataclass(frozen=True)
class Hold:
    """Waits until `release`, for at most `seconds`, and then does `then`."""

    seconds: float | None = None
    then: object = None
    released: threading.Event = field(default_factory=threading.Event)

    def release(self):
        self.released.set()


class ModelServer:
    def __init__(self, port=0):
        self.calls = []
        self.in_flight = self.most_in_flight = 0
        self.key = None
        """If set, any other key is refused."""
        self.models = {"scripted", "scripted-large"}
        self.rejected = set()
        """Any of "json_schema", "json_object", "temperature" and "max_tokens"."""
        self.context_characters = None
        self._next, self._always, self._holds = defaultdict(deque), {}, []
        self._lock = threading.Lock()
        self._closed = False
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.model = self
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        with self._lock:
            self._closed = True
        for hold in self._holds:
            hold.release()
        self._server.shutdown()
        self._server.server_close()

    @property
    def settings(self):
        return {"llm_model": "scripted", "llm_base_url": self.url}

    @property
    def environment(self):
        return {f"BACKSCROLL_{name.upper()}": value for name, value in self.settings.items()}

    def next(self, stage, *actions):
        """For the stage's next calls, one each."""
        self._next[stage].extend(actions)

    def always(self, stage, action):
        self._always[stage] = action

    def behave(self):
        """Back to the default script."""
        with self._lock:
            self._next.clear()
            self._always.clear()

    def asked(self, stage):
        return [call for call in self.calls if call.stage == stage]

    def respond(self, call):
        with self._lock:
            self.calls.append(call)
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
            action = self._refusal(call) or self._action(call.stage)
        try:
            while callable(action) or isinstance(action, Hold):
                action = action(call) if callable(action) else self._wait(action)
            if action is None and call.stage == "embed":
                return _embeddings(call)
            return _completion(call, call.scripted() if action is None else action)
        finally:
            with self._lock:
                self.in_flight -= 1

    def _action(self, stage):
        if queue := self._next[stage] or self._next[ANY]:
            return queue.popleft()
        return self._always.get(stage, self._always.get(ANY))

    def _wait(self, hold):
        with self._lock:
            self._holds.append(hold)
        if not self._closed:
            hold.released.wait(hold.seconds)
        return Fault(None) if self._closed else hold.then

    def _refusal(self, call):
        """In the words that real servers use."""
        body = call.body
        if self.key and call.key != self.key:
            return Fault(401, f"Incorrect API key provided: {call.key}")
        if body["model"] not in self.models:
            return Fault(404, f"The model `{body['model']}` does not exist")
        if (kind := body.get("response_format", {}).get("type")) in self.rejected:
            return Fault(400, f"'response_format' of type '{kind}' is not supported with this model")
        if "temperature" in self.rejected and "temperature" in body:
            return Fault(400, "Unsupported value: 'temperature' does not support 0 with this model")
        if "max_tokens" in self.rejected and "max_tokens" in body:
            return Fault(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead")
        if self.context_characters and len(call.instructions + call.text) > self.context_characters:
            return Fault(400, f"This model's maximum context length is {self.context_characters // 4} tokens")
        return None


def _completion(call, action):
    if isinstance(action, Fault | Raw):
        return action
    cut = isinstance(action, CutOff)
    text = action.text if cut else action if isinstance(action, str) else json.dumps(action)
    message = {"role": "assistant", "content": text}
    body = {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": call.body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": "length" if cut else "stop"}],
        "usage": {
            "prompt_tokens": len(call.instructions + call.text) // 4,
            "completion_tokens": len(text) // 4,
        },
    }
    return Raw(json.dumps(body))


def _embeddings(call):
    """Bags of hashed words, listed backwards, as the protocol allows."""
    data = []
    for index, text in enumerate(call.body["input"]):
        vector = [0.0] * 64
        for word in filter(str.isalnum, text.lower().split()):
            vector[hashlib.sha256(word.encode()).digest()[0] % len(vector)] += 1
        data.insert(0, {"object": "embedding", "index": index, "embedding": vector})
    return Raw(json.dumps({"object": "list", "model": call.body["model"], "data": data}))


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        # A client that gave up has closed its end.
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        length = int(self.headers.get("Content-Length", 0))
        if len(sent := self.rfile.read(length)) < length:
            return
        body, key = json.loads(sent), self.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.path == "/v1/chat/completions":
            instructions, text = (message["content"] for message in body["messages"])
            stage = next((p.stage for p in PROMPTS if instructions.startswith(p.instructions)), "check")
            self._send(self.server.model.respond(Call(stage, instructions, text, body, key)))
        elif self.path == "/v1/embeddings":
            self._send(self.server.model.respond(Call("embed", "", max(body["input"], key=len), body, key)))
        else:
            self._send(Fault(404, "page not found"))

    def _send(self, reply):
        if isinstance(reply, Raw):
            status, body, headers = 200, reply.body, {"Content-Type": reply.content_type}
        elif reply.status is None:
            return
        else:
            status, body = reply.status, json.dumps({"error": {"message": reply.message}})
            headers = {"Content-Type": "application/json", "Retry-After": reply.retry_after}
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body.encode())}.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
