"""The Slack bot, and through it the core that every bot shares."""

import json
import re
import time
from contextlib import ExitStack

import pytest

from backscroll.bots import scope, slack_members
from backscroll.bots.slack import Slack
from backscroll.bots.watcher import watch
from backscroll.model.errors import Unauthorized
from backscroll.sources.history import History
from backscroll.sources.reader import Options
from infra.harness.waiting import eventually
from tests.bots.watching import answer, holds, running, texts
from tests.support.slack_server import APP_TOKEN, BOT, BOT_TOKEN, GUEST, USER_TOKEN, USERS

DAY = 24 * 3600


@pytest.fixture
def bot(slack, client, tmp_path):
    def bot(shared=None, folder=tmp_path):
        return running(Slack(BOT_TOKEN, APP_TOKEN, slack.url), client, folder, shared)

    return bot


@pytest.fixture
async def channel(slack):
    return await slack.open_channel()


@pytest.fixture
def profile(slack, client, channel):
    return client.profile(slack.session(channel))


async def test_backfill_goes_through_pages_threads_and_rate_limits(slack, bot, channel, profile):
    openings = [await slack.post(channel, f"note {n}") for n in range(8)]
    for n in range(7):
        await slack.post(channel, f"reply {n}", openings[0], subtype="thread_broadcast" if n == 2 else None)
    slack.rate_limited = {"conversations.history", "conversations.replies"}
    async with bot():
        await holds(profile, *(f"note {n}" for n in range(8)), *(f"reply {n}" for n in range(7)))
    assert not slack.rate_limited


@pytest.mark.parametrize("interruption", ["drop_connections", "request_refresh"])
async def test_what_falls_between_two_connections_is_caught(slack, bot, channel, profile, interruption):
    old = await slack.post(channel, "old", age=100 * DAY)
    reply = await slack.post(channel, "old reply", old, age=99 * DAY)
    async with bot():
        await holds(profile, "old", "old reply")
        live = await slack.post(channel, "live")
        await holds(profile, "old", "old reply", "live")
        assert not slack.unacknowledged
        slack.delivering = False
        await slack.edit(channel, old, "old, edited")
        await slack.delete(channel, reply)
        await slack.delete(channel, live)
        await slack.post(channel, "new reply", old)
        await getattr(slack, interruption)()
        await holds(profile, "old, edited", "new reply")


async def test_history_that_slack_hides_is_kept_and_quiet_threads_are_not_read_again(
    slack, bot, channel, profile
):
    await slack.post(channel, "ancient", age=200 * DAY)
    await slack.post(channel, "reply", await slack.post(channel, "quiet", age=30 * DAY), age=29 * DAY)
    async with bot():
        await eventually(lambda: slack.sockets)
        await answer(slack, channel, "help")
    slack.hidden_before = time.time() - 90 * DAY
    missed = await slack.ask(channel, "help")
    slack.calls.clear()
    async with bot():
        await eventually(lambda: slack.answers(channel, missed))
    assert await texts(profile) == ["ancient", "quiet", "reply"]
    # The one thread read is that of the first request.
    assert slack.calls["conversations.replies"] == 1


async def test_deleting_a_threads_opening_keeps_its_replies(slack, bot, channel, profile):
    opening = await slack.post(channel, "opening")
    await slack.post(channel, "reply", opening)
    async with bot():
        await holds(profile, "opening", "reply")
        await slack.delete(channel, opening)
        await holds(profile, "reply")


async def test_what_was_deleted_from_memory_is_not_backfilled(slack, bot, client, channel, profile, tmp_path):
    erased = await slack.post(channel, "erased", age=1)
    async with bot():
        await holds(profile, "erased")
    await client.delete_profile(profile.name)
    await slack.edit(channel, erased, "erased, edited")
    await slack.post(channel, "later", age=-1)
    async with bot(folder=tmp_path / "no progress"):
        await holds(profile, "later")


async def test_an_export_and_the_bot_store_a_message_once(slack, bot, channel, profile, tmp_path):
    await slack.post(channel, "Agreed.", await slack.post(channel, "<@UBO> owns the boat &amp; the oars."))
    export = tmp_path / "export"
    (export / channel.lower()).mkdir(parents=True)
    (export / "channels.json").write_text(json.dumps([slack.channels[channel]]))
    (export / "users.json").write_text(
        json.dumps([{"id": key, "real_name": name} for key, name in USERS.items()])
    )
    (export / channel.lower() / "2025-01-01.json").write_text(
        json.dumps(list(slack.messages[channel].values()))
    )
    with ExitStack() as resources:
        messages = list(History([str(export)], resources, Options(), None, pytest.fail).messages())
    assert (await profile.ingest(messages, wait=False)).accepted == 2
    async with bot():
        await eventually(lambda: slack.sockets)
        await answer(slack, channel, "help")
    assert await texts(profile) == ["@Bo owns the boat & the oars.", "Agreed."]


async def test_only_public_channels_share(slack, bot, client, channel):
    other, private = await slack.open_channel(), await slack.open_channel(private=True)
    direct, outside = await slack.open_channel(is_im=True), await slack.open_channel(is_ext_shared=True)
    await slack.post(channel, "The boat is in the east shed.")
    async with bot(shared="club"):
        await holds(client.profile("club"), "The boat is in the east shed.")
        for each in (private, direct, outside):
            await slack.post(each, "The safe's code is 4417.")
            await holds(client.profile(slack.session(each)), "The safe's code is 4417.")
        assert "east shed" in await answer(slack, other, "Where is the boat?")
        assert "don't know" in await answer(slack, other, "What is the safe's code?")
        assert "don't know" in await answer(slack, outside, "Where is the boat?")
        asked = await slack.post(direct, "What is the safe's code?")
        assert "4417" in (await eventually(lambda: slack.answers(direct, asked)))[0]


async def test_an_edit_in_a_channel_since_closed_leaves_the_shared_profile(
    slack, bot, client, channel, profile
):
    edited, club = await slack.post(channel, "open"), client.profile("club")
    await slack.post(channel, "untouched")
    async with bot(shared="club"):
        await holds(club, "open", "untouched")
        slack.channels[channel]["is_private"] = True
        await slack.edit(channel, edited, "closed")
        await holds(profile, "closed")
        slack.channels[channel]["is_private"] = False
        await slack.edit(channel, edited, "closed, and edited again")
        await holds(profile, "closed, and edited again")
        await holds(club, "untouched")


async def test_a_link_to_a_private_channel_does_not_name_it(slack, bot, client, channel):
    private = await slack.open_channel(private=True, name="merger")
    await slack.post(private, "hello")
    async with bot(shared="club"):
        await holds(client.profile(slack.session(private)), "hello")
        await slack.post(channel, f"see <#{private}|> and <#{channel}|>")
        await holds(client.profile("club"), f"see #{private} and #{channel.lower()}")


async def test_a_conversation_cleared_while_the_bot_was_down_is_erased(slack, bot, client):
    direct = await slack.open_channel(is_im=True)
    slack.messages[direct].clear()
    first = await slack.post(direct, "one", age=DAY)
    await slack.post(direct, "two")
    profile = client.profile(slack.session(direct))
    async with bot():
        await holds(profile, "one", "two")
        await answer(slack, direct, "help")
    await slack.delete(direct, first)
    async with bot():
        await holds(profile, "two")
    slack.messages[direct].clear()
    async with bot():
        await holds(profile)


async def test_it_remembers_and_forgets_when_told(slack, bot, channel, profile):
    async with bot():
        await eventually(lambda: slack.sockets)
        assert "Tuesday" in await answer(slack, channel, "remember that the rowing practice is on Tuesday.")
        await answer(slack, channel, "Please remember: the rowing coach is Marta.")
        assert "Tuesday" in await answer(slack, channel, "Remember when the rowing practice is?")
        assert "forgot nothing" in await answer(slack, channel, "forget the sailing practice")
        doubt = await answer(slack, channel, "forget about rowing")
        assert len((await profile.list()).memories) == 2

        assert "Forgotten" in await answer(slack, channel, "forget the rowing practice")
        [left] = (await profile.list()).memories
        assert "Marta" in left.content
        assert f"forget {left.id}" in doubt
        await answer(slack, channel, f"forget {left.id}")
        assert (await profile.list()).memories == []


async def test_remembered_text_cannot_ping(slack, bot, channel, profile):
    text = "The alarm phrase is <!channel> <@UANA> @everyone."
    await profile.ingest([{"content": text, "author": "<!here>", "url": "https://a.example/><!channel"}])
    async with bot():
        await eventually(lambda: slack.sockets)
        reply = await answer(slack, channel, "What is the alarm phrase?")
    assert "&lt;!channel&gt;" in reply
    assert not re.search("<[!@]|@everyone", reply)


async def test_old_requests_and_other_bots_are_not_answered(slack, bot, channel, profile):
    await slack.post(channel, f"<@{BOT}> remember that the moon is cheese", age=DAY)
    async with bot():
        await eventually(lambda: slack.sockets)
        await slack.post(channel, f"<@{BOT}> hello?", user=None, subtype="bot_message", bot_id="B2")
        await answer(slack, channel, "help")
    assert len(slack.posted) == 1
    assert await texts(profile) == ["@Backscroll hello?"]


async def test_a_message_edited_into_a_question_is_not_its_own_evidence(slack, bot, channel, profile):
    asked = await slack.post(channel, "Where is the regatta?")
    async with bot():
        await holds(profile, "Where is the regatta?")
        await slack.edit(channel, asked, f"<@{BOT}> Where is the regatta?")
        assert "don't know" in (await eventually(lambda: slack.answers(channel, asked)))[0]


async def test_a_channel_joined_later_is_backfilled(slack, bot, client):
    async with bot():
        await eventually(lambda: slack.calls["users.conversations"])
        channel = await slack.open_channel()
        await slack.post(channel, "hello")
        await holds(client.profile(slack.session(channel)), "hello")
        await eventually(lambda: slack.calls["conversations.history"])


@pytest.mark.parametrize(
    ("tokens", "which"), [(("xoxb-no", APP_TOKEN), "bot"), ((BOT_TOKEN, "xapp-no"), "app")]
)
async def test_a_refused_token_is_named(slack, client, tmp_path, tokens, which):
    with pytest.raises(Unauthorized, match=f"refused the {which} token"):
        await watch(Slack(*tokens, slack.url), client, lambda account: tmp_path / "progress")


async def test_threads_refused_to_the_bot_are_read_with_a_users_token(
    slack, client, channel, profile, tmp_path
):
    await slack.post(channel, "reply", await slack.post(channel, "opening"))
    slack.threads_need_a_user = True
    with pytest.raises(Unauthorized, match="not_allowed_token_type"):
        await watch(Slack(BOT_TOKEN, APP_TOKEN, slack.url), client, lambda account: tmp_path / "progress")
    async with running(Slack(BOT_TOKEN, APP_TOKEN, slack.url, USER_TOKEN), client, tmp_path):
        await holds(profile, "opening", "reply")


async def test_an_outage_of_slack_loses_nothing(slack, bot, channel, profile):
    await slack.post(channel, "hello")
    slack.failing = {"users.conversations", "users.info", "chat.postMessage"}
    async with bot():
        await holds(profile, "hello")
        assert "remember" in await answer(slack, channel, "help")
    assert not slack.failing


async def test_a_refreshed_socket_reads_only_the_gap(slack, bot, channel, profile):
    notes = [f"note {n}" for n in range(12)]
    for note in notes:
        await slack.post(channel, note, age=DAY)
    async with bot():
        await holds(profile, *notes)
        await answer(slack, channel, "help")
        slack.delivering = False
        for note in (missed := [f"missed {n}" for n in range(4)]):
            await slack.post(channel, note)
        slack.calls.clear()
        await slack.request_refresh()
        await holds(profile, *notes, *missed)
        slack.delivering = True
        await answer(slack, channel, "help")
        assert slack.calls["conversations.history"] == 2


async def test_replies_apps_and_those_who_remember_are_named(slack, bot, channel, profile):
    opening = await slack.post(channel, "opening")
    await slack.post(channel, "paged", opening, user=None, subtype="bot_message", bot_id="B7")
    async with bot():
        await holds(profile, "opening", "paged")
        await answer(slack, channel, "remember that the coach is Marta.")
    records = {each["content"]: each async for each in profile.export() if each["kind"] == "message"}
    assert (records["paged"]["replyTo"], records["paged"]["author"]) == (opening, "Pager")
    assert records["the coach is Marta."]["authorId"] == "UBO"


@pytest.mark.parametrize("shared", [None, "club"])
async def test_a_direct_message_is_answered_from_the_askers_channels_alone(
    slack, bot, client, channel, shared
):
    private, foreign = await slack.open_channel(private=True), await slack.open_channel()
    direct = await slack.open_channel(is_im=True)
    slack.members[foreign].remove("UBO")
    await slack.post(channel, boat := "The boat is in the east shed.")
    await slack.post(private, code := "The safe's code is 4417.")
    await slack.post(foreign, coach := "The rowing coach is Marta.")
    async with bot(shared=shared):
        await holds(client.profile(slack.session(private)), code)
        await holds(client.profile(shared or slack.session(channel)), boat, *[coach] * bool(shared))
        await answer(slack, foreign, "help")
        assert "east shed" in await answer(slack, direct, "Where is the boat?")
        assert "4417" in await answer(slack, direct, "What is the safe's code?")
        assert "Marta" not in await answer(slack, direct, "Who is the rowing coach?")
        slack.members[private].remove("UBO")
        assert "4417" not in await answer(slack, direct, "What is the safe's code?")


async def test_someone_in_more_channels_than_one_recall_reads_is_answered(slack, bot, client, channel):
    for _ in range(scope.RECALLED_PROFILES):
        await slack.open_channel()
    direct = await slack.open_channel(is_im=True)
    await client.profile(slack.session(channel)).ingest(
        [{"content": "The boat is in the east shed."}], slack.session(channel)
    )
    async with bot():
        await eventually(lambda: slack.sockets)
        assert "east shed" in await answer(slack, direct, "Where is the boat?")


@pytest.mark.parametrize("outsider", ["guest", "guest in a crowd", "stranger", "workspace"])
async def test_a_channel_with_outsiders_keeps_to_itself(slack, bot, client, channel, outsider, monkeypatch):
    mixed = await slack.open_channel()
    await slack.post(channel, boat := "The boat is in the east shed.")
    await slack.post(mixed, coach := "The rowing coach is Marta.")
    if outsider == "guest in a crowd":
        monkeypatch.setattr(slack_members, "_FEW_MEMBERS", 1)
    async with bot(shared="club"):
        await holds(client.profile("club"), boat, coach)
        assert "east shed" in await answer(slack, mixed, "Where is the boat?")
        if outsider == "workspace":
            slack.channels[mixed]["is_org_shared"] = True
        else:
            slack.members[mixed].append("UFAR" if outsider == "stranger" else GUEST)
        assert "east shed" not in await answer(slack, mixed, "Where is the boat?")
        assert "east shed" not in await answer(slack, mixed, "forget the boat")
        assert "Marta" in await answer(slack, mixed, "Who is the rowing coach?")
        assert "Marta" in await answer(slack, channel, "Who is the rowing coach?")


async def test_a_channel_made_private_stops_answering_in_the_others(slack, bot, client, channel):
    closed, club = await slack.open_channel(), client.profile("club")
    await slack.post(closed, boat := "The boat is in the east shed.")
    await club.ingest([{"content": (coach := "The rowing coach is Marta.")}], "handbook")
    async with bot(shared="club"):
        await holds(club, boat, coach)
        assert "Marta" in await answer(slack, channel, "Who is the rowing coach?")
    slack.channels[closed]["is_private"] = True
    async with bot(shared="club"):
        assert "east shed" not in await answer(slack, channel, "Where is the boat?")


async def test_an_erased_person_stays_erased_through_backfill(slack, bot, client, channel, profile, tmp_path):
    await slack.post(channel, "Ana's words")
    edited = await slack.post(channel, "Bo's words", user="UBO", age=1)
    async with bot():
        await holds(profile, "Ana's words", "Bo's words")
        await answer(slack, channel, "remember that my locker is number 12.")
    unread = await slack.open_channel()
    await slack.post(unread, "Bo's unread words", user="UBO", age=1)
    await slack.post(unread, "Ana's unread words")
    await client.delete_author(author_id="UBO")
    await slack.edit(channel, edited, "Bo's words, edited")
    await slack.post(channel, "Bo's later words", user="UBO", age=-1)
    async with bot(folder=tmp_path / "no progress"):
        await holds(profile, "Ana's words", "Bo's later words")
        await holds(client.profile(slack.session(unread)), "Ana's unread words")


async def test_it_says_what_happened_yesterday(slack, bot, client, channel):
    direct, foreign = await slack.open_channel(is_im=True), await slack.open_channel()
    slack.members[foreign].remove("UBO")
    await slack.post(channel, old := "We decided to paint the shed red.", age=9 * DAY)
    await slack.post(channel, new := "We decided to sell the old boat.", age=DAY)
    await slack.post(foreign, other := "We decided to replace the coach.", age=DAY)
    async with bot(shared="club"):
        await holds(client.profile("club"), old, new, other)
        reply = await answer(slack, channel, "What happened yesterday?")
        assert ("old boat" in reply, "shed" in reply) == (True, False)
        assert slack.link(channel, "") in reply
        reply = await answer(slack, direct, "What happened yesterday?")
        assert ("old boat" in reply, "coach" in reply) == (True, False)
