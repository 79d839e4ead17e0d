import json
import os
import socket
import sys

import httpx
import pytest

from infra.stack import StackError
from infra.stack.server import HOST, Command, Server, answers, is_free


class Files(Server):
    """A real server that starts at once: it serves its own folder."""

    name = "files"

    def prepare(self):
        return Command([sys.executable, "-m", "http.server", "--bind", HOST, str(self.port)])

    def is_ready(self):
        return answers(self.url)


class Broken(Files):
    def prepare(self):
        return Command([sys.executable, "-c", "raise SystemExit('no such setting: colour')"])


@pytest.mark.parametrize("end", [Server.stop, Server.kill])
def test_an_ended_server_comes_back_on_its_port_with_its_data(end):
    with Files.temporary() as server:
        (server.folder / "note").write_text("kept")
        end(server)
        assert server.pid is None
        assert is_free(server.port)
        server.start()
        assert httpx.get(f"{server.url}/note", trust_env=False).text == "kept"


def test_starting_again_from_the_same_folder_finds_the_running_server():
    with Files.temporary() as server:
        pid, again = server.pid, Files(server.folder)
        again.start()
        assert (again.pid, again.url) == (pid, server.url)


def test_a_temporary_server_leaves_nothing_behind():
    with Files.temporary() as server:
        assert not is_free(server.port)
    assert is_free(server.port)
    assert not server.folder.exists()


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server((HOST, 0)) as other:
        port = other.getsockname()[1]
        with pytest.raises(StackError, match=f"another program is using port {port}"):
            Files(tmp_path, port).start()


def test_a_server_that_exits_is_reported_with_the_end_of_its_log(tmp_path):
    with pytest.raises(StackError, match=r"(?s)files exited.*no such setting: colour"):
        Broken(tmp_path).start()


def test_a_process_id_that_another_program_now_has_is_not_taken_for_the_server(tmp_path):
    (tmp_path / "process.json").write_text(json.dumps([os.getpid(), 1_000.0]))
    assert Files(tmp_path).pid is None
