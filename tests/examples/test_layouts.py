import re
import textwrap
from pathlib import Path

from examples import layouts


async def test_a_users_memory_answers_beside_the_companys_and_not_anothers(client, capsys):
    await layouts.personal_beside_shared(client)
    office, editor = capsys.readouterr().out.splitlines()
    assert re.match("company: .*Porto", office)
    assert re.match("user-7: .*Helix", editor)


async def test_each_person_is_answered_from_their_own_channels(client, capsys):
    await layouts.private_channels(client)
    ana, bo = capsys.readouterr().out.split("to Bo")
    assert ("9090" in ana, "8080" in bo, "9090" in bo) == (True, True, False)


async def test_one_call_erases_a_person_from_every_profile(client, capsys):
    await layouts.erasure_request(client)
    assert capsys.readouterr().out.splitlines() == ["held: ['I live in Lisbon.']", "erased: 2", "held: []"]
    assert not (await client.profile("user-9").list(status="all")).memories


def test_the_guide_quotes_the_example():
    source = Path(layouts.__file__)
    guide = (source.parents[1] / "docs" / "layouts.md").read_text()
    blocks = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)
    assert len(blocks) == 3
    assert all(textwrap.indent(block, "    ") in source.read_text() for block in blocks)
