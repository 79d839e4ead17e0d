from contextlib import aclosing, closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backscroll.bots import matrix as matrix_module
from backscroll.bots.matrix import Matrix
from backscroll.bots.matrix_events import Event, addressed_words, to_message
from backscroll.bots.platform import Channel, Posted
from backscroll.bots.progress import Progress
from backscroll.bots.watcher import watch
from backscroll.model.errors import Unauthorized
from backscroll.model.message import Message
from infra.harness.waiting import eventually
from tests.bots.watching import answer, holds, running

ME = "@memo:example.org"


@pytest.fixture
def bot(matrix, client, tmp_path):
    def bot(shared=None, inviters=()):
        return running(Matrix(matrix.url, matrix.tokens["Backscroll"], inviters), client, tmp_path, shared)

    return bot


async def test_backfill_pages_and_applies_edits_and_redactions(matrix, bot, client, monkeypatch):
    monkeypatch.setattr(matrix_module, "_PAGE_EVENTS", 2)
    room = await matrix.open_channel()
    first, second, third = [await matrix.post(room, text) for text in ("one", "two", "three")]
    await matrix.edit(room, first, "one, once")
    latest = await matrix.edit(room, first, "one, twice")
    await matrix.edit(room, second, "two, by someone else", user="Bo")
    await matrix.delete(room, third)
    await matrix.send(room, {"msgtype": "m.image", "body": "photo.png"})
    await matrix.send(
        room, {"algorithm": "m.megolm.v1.aes-sha2", "ciphertext": "AA"}, kind="m.room.encrypted"
    )
    quoting = {"m.relates_to": {"m.in_reply_to": {"event_id": second}}}
    await matrix.post(room, f"> <{matrix.ids['Ana']}> two\n\nagreed", **quoting)
    profile = client.profile(matrix.session(room))
    async with bot():
        await holds(profile, "one, twice", "two", "agreed")
        await matrix.delete(room, latest)
        await holds(profile, "one, once", "two", "agreed")


async def test_only_what_was_said_in_public_is_shared(matrix, bot, client):
    public, private, opened = [await matrix.open_channel(private=each) for each in (False, True, True)]
    await matrix.post(public, "public")
    await matrix.post(private, "private")
    await matrix.post(opened, "before")
    await set_join_rule(matrix, opened, "public")
    await matrix.post(opened, "after")
    async with bot(shared="club"):
        await holds(client.profile(matrix.session(private)), "private")
        await holds(client.profile(matrix.session(opened)), "before")
        await holds(client.profile("club"), "public", "after")


async def set_join_rule(matrix, room, rule):
    await matrix.call("PUT", f"/rooms/{room}/state/m.room.join_rules", "Ana", {"join_rule": rule})


async def test_editing_what_was_said_in_private_does_not_share_it(matrix, bot, client, monkeypatch):
    monkeypatch.setattr(matrix_module, "_PAGE_EVENTS", 1)
    room = await matrix.open_channel(private=True)
    early, late = await matrix.post(room, "early"), await matrix.post(room, "late")
    await set_join_rule(matrix, room, "public")
    edit = await matrix.edit(room, early, "early, edited")
    await matrix.edit(room, await matrix.post(room, "open"), "open, edited")
    own = client.profile(matrix.session(room))
    async with bot(shared="club"):
        await holds(own, "early, edited", "late")
        await matrix.edit(room, late, "late, edited")
        await matrix.delete(room, edit)
        await holds(own, "early", "late, edited")
        await holds(client.profile("club"), "open, edited")


async def test_a_room_opened_during_a_sync_keeps_its_last_private_messages(matrix, tmp_path):
    room = await matrix.open_channel(private=True)
    await matrix.call("POST", f"/rooms/{room}/join", "Backscroll", {})
    secret = await matrix.post(room, "secret")
    platform, private = Matrix(matrix.url, matrix.tokens["Backscroll"]), []
    with closing(Progress(tmp_path / "progress")) as progress:
        await platform.sign_in()
        async with aclosing(platform.listen(progress)) as news:
            await anext(news)
            await set_join_rule(matrix, room, "public")
            await matrix.post(room, "open", **{"m.relates_to": {"m.in_reply_to": {"event_id": secret}}})
            while len(private) < 2:
                async for page in platform.catch_up(room, progress):
                    posted = [each for each in page if isinstance(each, Posted)]
                    private += [(p.message.content, p.channel.private, p.message.reply_to) for p in posted]
                if len(private) < 2:
                    await anext(news)
        await platform.close()
    assert private == [("secret", True, None), ("open", False, secret)]


async def test_a_direct_room_is_answered_from_the_askers_rooms_alone(matrix, bot, client):
    room = await matrix.open_channel(private=True)
    direct = (await matrix.call("POST", "/createRoom", "Bo", {"invite": [matrix.ids["Backscroll"]]}))[
        "room_id"
    ]
    await matrix.post(room, code := "The safe's code is 4417.")

    async def asked():
        question = await matrix.ask(direct, "What is the safe's code?")
        return (await eventually(lambda: matrix.replies(direct, question, "Bo")))[0]["body"]

    async with bot():
        await holds(client.profile(matrix.session(room)), code)
        assert "4417" in await asked()
        await matrix.call("POST", f"/rooms/{direct}/invite", "Bo", {"user_id": matrix.ids["Ana"]})
        assert "4417" not in await asked()
        await matrix.call("POST", f"/rooms/{direct}/leave", "Ana", {})
        await matrix.call("POST", f"/rooms/{room}/leave", "Bo", {})
        assert "4417" not in await asked()


async def test_a_room_that_admits_guests_or_was_closed_is_kept_apart(matrix, bot, client):
    source, asking = await matrix.open_channel(), await matrix.open_channel()
    await matrix.post(source, boat := "The boat is in the east shed.")
    guests = f"/rooms/{asking}/state/m.room.guest_access"
    async with bot(shared="club"):
        await holds(client.profile("club"), boat)
        assert "east shed" in await answer(matrix, asking, "Where is the boat?")
        await matrix.call("PUT", guests, "Ana", {"guest_access": "can_join"})
        assert "east shed" not in await answer(matrix, asking, "Where is the boat?")
        await matrix.call("PUT", guests, "Ana", {"guest_access": "forbidden"})
        await set_join_rule(matrix, source, "invite")
        assert "east shed" not in await answer(matrix, asking, "Where is the boat?")


async def test_a_reply_is_text_and_pings_nobody(matrix, bot, client):
    room = await matrix.open_channel()
    opening = await matrix.post(room, text := "The alarm phrase is @room <b>wake</b>.")
    async with bot():
        await holds(client.profile(matrix.session(room)), text)
        await matrix.ask(room, "What is the alarm phrase?", thread=opening)
        [reply] = await eventually(lambda: matrix.replies(room, opening))
    assert "&lt;b&gt;wake" in reply["formatted_body"]
    assert "@room" not in reply["body"]
    assert "Ana" in reply["body"]
    assert reply["m.mentions"] == {}


async def test_an_invitation_from_someone_not_listed_is_ignored(matrix, bot, client):
    await matrix.open_channel()
    room = (await matrix.call("POST", "/createRoom", "Bo", {"invite": [matrix.ids["Backscroll"]]}))["room_id"]
    await matrix.post(room, "hello", user="Bo")
    async with bot(inviters=[matrix.ids["Bo"]]):
        await holds(client.profile(matrix.session(room)), "hello")
    assert (await matrix.call("GET", "/joined_rooms", "Backscroll"))["joined_rooms"] == [room]


async def test_a_refused_token_is_named(synapse_url, client, tmp_path):
    with pytest.raises(Unauthorized, match="access token"):
        await watch(Matrix(synapse_url, "wrong"), client, lambda account: tmp_path / "progress")


@pytest.mark.parametrize(
    ("body", "more", "words"),
    [
        (f"{ME}: when?", {}, "when?"),
        ("memory bot, when?", {}, "when?"),
        ("@memo when?", {}, "when?"),
        (
            "Memo B. when?",
            {"formatted_body": f'<a href="https://matrix.to/#/{ME}">Memo B.</a> when?'},
            "when?",
        ),
        ("and when?", {"m.mentions": {"user_ids": [ME]}}, "and when?"),
        ("Memo is what we call it", {}, None),
        (f"{ME}.uk: when?", {}, None),
    ],
)
def test_a_mention_is_found_however_the_client_writes_it(body, more, words):
    assert addressed_words(Message(content=body), more, ME, "Memory Bot") == words


FIELDS = [
    "body",
    "msgtype",
    "filename",
    "formatted_body",
    "m.mentions",
    "m.relates_to",
    "m.new_content",
    "user_ids",
]
JUNK = st.recursive(
    st.none() | st.integers() | st.sampled_from(["m.text", "hello", ME]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS), inner),
    max_leaves=8,
)


@given(st.dictionaries(st.sampled_from(FIELDS), JUNK))
def test_malformed_content_gives_its_text_or_nothing(content):
    content = {"msgtype": "m.text", "body": "hello", **content}
    event = Event(
        event_id="$1", type="m.room.message", sender="@a:b", origin_server_ts=10**12, content=content
    )
    if message := to_message(Channel("!r", "matrix-!r", True), event, content, "Ana", None):
        assert message.content == content["body"]
        assert addressed_words(message, content, ME, "Memo") in (None, "", "hello")
