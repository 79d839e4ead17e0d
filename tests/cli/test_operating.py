import json
import socket

import pytest

from infra.harness.model_server import ANY, Fault, ModelServer


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def findings(run):
    return {finding["check"]: finding for finding in json.loads(run.out)["checks"]}


def test_doctor_passes_a_working_stack(cli, setenv, worker):
    setenv(worker.env)
    run = cli("doctor", "--json")
    assert run.code == 0, run.out
    assert {"broker", "topics", "worker", "store", "k-NN plugin", "embedder", "model"} <= findings(run).keys()


def test_doctor_says_how_to_mend_each_thing_that_fails(cli, setenv, kafka_url, prefix, closed_port):
    with ModelServer() as model:
        model.always(ANY, Fault(401))
        setenv(model.environment)
        setenv(
            {
                "BACKSCROLL_URL": kafka_url,
                "BACKSCROLL_PREFIX": prefix,
                "BACKSCROLL_LLM_MODLE": "x",
                "BACKSCROLL_OPENSEARCH_URL": f"http://127.0.0.1:{closed_port}",
            }
        )
        run = cli("doctor", "--json")
    assert run.code == 1
    mends = {name: finding["mend"] for name, finding in findings(run).items() if finding["mend"]}
    assert mends.keys() == {"settings", "topics", "store", "model"}
    assert "backscroll worker" in mends["topics"]


@pytest.mark.parametrize("scheme", ["kafka", "http"])
def test_an_unreachable_server_is_one_line(cli, setenv, closed_port, scheme):
    setenv({"BACKSCROLL_URL": f"{scheme}://127.0.0.1:{closed_port}"})
    run = cli("status", "team")
    assert (run.code, run.out, run.err.count("\n")) == (1, "", 1)
    assert str(closed_port) in run.err


def test_a_failed_chunk_is_listed_and_retried(cli, setenv, tmp_path):
    path = tmp_path / "chat.jsonl"
    path.write_text(json.dumps({"author": "Ana", "content": "The staging port is 8080."}))
    with ModelServer() as model:
        setenv(model.environment)
        model.always(ANY, "not JSON")
        assert cli("ingest", "acme/team", str(path)).code == 1
        failure = cli("dead-letters", "list", "--json").json
        assert (failure["namespace"], failure["profile"], failure["chunks"]) == ("acme", "team", 1)
        assert cli("dead-letters", "retry").code == 1

        model.always(ANY, None)
        assert cli("dead-letters", "retry", "--json").json["chunks"] == 1
        assert cli("status", "acme/team", "--json").json["memories"] == 1
        assert cli("dead-letters", "list").out == ""
