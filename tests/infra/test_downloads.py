import hashlib

import pytest

from infra.stack import StackError
from infra.stack.downloads import cached, maven_file


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("STACK_CACHE", str(tmp_path))


def test_each_version_is_fetched_once():
    builds = []
    folders = [cached("tool", version, builds.append) for version in ("1", "1", "2")]
    assert builds == [folders[0], folders[2]]
    assert folders[0] == folders[1] != folders[2]


def test_a_failed_fetch_says_why_and_the_next_starts_clean():
    def interrupted(folder):
        (folder / "half").touch()
        raise ConnectionError("connection reset")

    with pytest.raises(StackError, match="could not fetch tool: connection reset"):
        cached("tool", "1", interrupted)
    folder = cached("tool", "1", lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.iterdir()] == ["whole"]


def test_a_jar_with_another_checksum_is_refused_and_dropped(tmp_path):
    jar = tmp_path / "maven/org/example/tool/1/tool-1.jar"
    jar.parent.mkdir(parents=True)
    jar.write_bytes(b"whole")
    pinned = hashlib.sha256(b"whole").hexdigest()
    assert maven_file("org.example:tool:1", pinned) == jar

    jar.write_bytes(b"who")
    with pytest.raises(StackError, match=f"org.example:tool:1 has checksum .* not the pinned {pinned}"):
        maven_file("org.example:tool:1", pinned)
    assert not jar.exists()
