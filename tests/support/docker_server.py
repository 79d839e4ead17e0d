"""A loopback server that answers as much of the Docker Engine API as starting a container takes.

It runs nothing. A started container logs that it is ready, and answers on the ports that it publishes.
"""

import json
import struct
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

API_VERSION = "1.45"
CONTAINER_ID = "c0ffee"
LOG = b"Kafka Server started\n"
POLL_SECONDS = 0.01


@contextmanager
def serving(port, answer):
    """`answer` takes a method, a path and a body, and gives a status and either JSON or bytes."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, reply = answer(self.command, urlsplit(self.path).path, sent)
            body = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_DELETE = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[POLL_SECONDS]).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


class DockerServer(ExitStack):
    def __init__(self):
        super().__init__()

        self.refusal = None
        # The request that created the container, for as long as it exists.
        self.container = None

    def __enter__(self):
        self.url = f"tcp://127.0.0.1:{self.enter_context(serving(0, self._answer))}"
        return self

    def _answer(self, method, path, body):
        match method, path.removeprefix(f"/v{API_VERSION}").split("/")[1:]:
            case "GET", ["version"]:
                return 200, {"ApiVersion": API_VERSION}
            case "GET", ["images", *_]:
                return 200, {"Id": "sha256:0"}
            case "POST", ["containers", "create"] if self.refusal:
                return 500, {"message": self.refusal}
            case "POST", ["containers", "create"]:
                self.container = json.loads(body)
                return 201, {"Id": CONTAINER_ID}
            case _, ["containers", id, *action] if self.container and id == CONTAINER_ID:
                return self._act(method, *action)
        return 404, {"message": f"no such thing: {path}"}

    def _act(self, method, action=None):
        match method, action:
            case "GET", "json":
                return 200, {"Id": CONTAINER_ID, "Config": {"Tty": False}, "State": {"Status": "running"}}
            case "GET", "logs":
                return 200, struct.pack(">BxxxL", 1, len(LOG)) + LOG
            case "POST", "start":
                for [binding] in self.container["HostConfig"]["PortBindings"].values():
                    self.enter_context(serving(int(binding["HostPort"]), lambda *_: (200, {})))
                return 204, b""
            case "DELETE", None:
                self.container = None
                return 204, b""
        return 404, {"message": f"no such action: {action}"}
