"""The fixtures, as seen from a pytest run of their own."""

import os
import subprocess
import sys
import textwrap

import httpx
import pytest
from confluent_kafka.admin import AdminClient

from infra.harness.waiting import eventually
from infra.stack.server import answers


@pytest.fixture
def run_pytest(tmp_path, pytestconfig):
    def run(source, *arguments, **environment):
        (tmp_path / "test_inner.py").write_text(textwrap.dedent(source))
        plugins = ["-pxdist.plugin", "-ppytest_timeout", "-pconftest"]
        done = subprocess.run(
            [sys.executable, "-m", "pytest", "--disable-plugin-autoload", *plugins, "-rs", *arguments],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(pytestconfig.rootpath), **environment},
            capture_output=True,
            text=True,
        )
        return done.stdout + done.stderr

    return run


async def test_what_a_test_made_under_its_prefix_is_removed(run_pytest, tmp_path, kafka_url, opensearch_url):
    source = """
        import pathlib, httpx
        from confluent_kafka.admin import AdminClient, NewTopic

        def test_make(prefix, kafka_url, request):
            admin = AdminClient({"bootstrap.servers": kafka_url.removeprefix("kafka://")})
            admin.create_topics([NewTopic(f"{prefix}.a", 1)])[f"{prefix}.a"].result()
            # A broker lists a topic a moment after it has created it, and likewise for a deletion.
            while f"{prefix}.a" not in admin.list_topics(timeout=60).topics:
                pass
            opensearch_url = request.getfixturevalue("opensearch_url")
            httpx.put(f"{opensearch_url}/{prefix}-a", timeout=60, trust_env=False).raise_for_status()
            pathlib.Path("prefix").write_text(prefix)
    """
    servers = {"BACKSCROLL_TEST_KAFKA_URL": kafka_url, "BACKSCROLL_TEST_OPENSEARCH_URL": opensearch_url}
    assert "1 passed in" in run_pytest(source, "-m", "servers", **servers)

    prefix = (tmp_path / "prefix").read_text()
    admin = AdminClient({"bootstrap.servers": kafka_url.removeprefix("kafka://")})
    await eventually(lambda: f"{prefix}.a" not in admin.list_topics(timeout=60).topics)
    assert httpx.get(f"{opensearch_url}/{prefix}*", timeout=60, trust_env=False).json() == {}


@pytest.mark.usefixtures("ollama")  # The quickest server to start; this skips where it cannot be had.
def test_parallel_workers_share_one_server_which_ends_with_the_run(run_pytest, tmp_path):
    source = """
        import pathlib, httpx

        def test_use(ollama, worker_id):
            url, model = ollama
            assert model in httpx.get(f"{url}/models", trust_env=False).text
            pathlib.Path(f"{worker_id}.url").write_text(url)
    """
    assert "2 passed" in run_pytest(source, "-n", "2", "--dist", "each")
    first, second = (path.read_text() for path in tmp_path.glob("*.url"))
    assert first == second
    assert not answers(f"{first}/models")


@pytest.mark.parametrize(("ci", "outcome"), [("", "1 skipped"), ("true", "1 error")])
def test_a_server_that_cannot_be_had_skips_with_the_reason_but_fails_in_ci(run_pytest, tmp_path, ci, outcome):
    (tmp_path / "not-a-folder").touch()
    output = run_pytest("def test_use(synapse_url): ...", CI=ci, STACK_CACHE=str(tmp_path / "not-a-folder"))
    assert outcome in output
    assert "Synapse is not available" in output
    assert "not-a-folder" in output


def test_the_settings_of_whoever_runs_the_tests_do_not_reach_them(run_pytest, tmp_path):
    (tmp_path / ".env").write_text("BACKSCROLL_LLM_API_KEY=mine")
    source = """
        import os

        def test_settings():
            assert not {"BACKSCROLL_URL", "OPENAI_API_KEY"} & set(os.environ)
            assert not os.path.exists(".env")
            assert os.listdir(os.environ["BACKSCROLL_HOME"]) == []
            assert os.environ["BACKSCROLL_MODEL_CACHE"] == os.environ["BACKSCROLL_TEST_ANY"] == "mine"
    """
    names = "BACKSCROLL_URL OPENAI_API_KEY BACKSCROLL_HOME BACKSCROLL_MODEL_CACHE BACKSCROLL_TEST_ANY"
    assert "1 passed" in run_pytest(source, **dict.fromkeys(names.split(), "mine"))
