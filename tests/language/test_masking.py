import pytest

from backscroll import InvalidInput
from backscroll.language.masking import mask_cards
from backscroll.settings import Settings
from tests.support.conversation import said

CARD = "4111 1111 1111 1111"


@pytest.mark.parametrize(
    "number", [CARD, "4111111111111111", "5555-5555-5555-4444", "3782 822463 10005", "378282246310005"]
)
@pytest.mark.parametrize("frame", ["{}", "pay with {}.", "in 2024 {} 12/27", "卡号{}谢谢"])
def test_a_card_number_is_masked(number, frame):
    assert mask_cards(frame.format(number)) == frame.format("[secret]")


@pytest.mark.parametrize(
    "text",
    [
        "4111 1111 1111 1112",
        "0.4111111111111111",
        "a4111111111111111",
        "1700000000000",
        "4111111111111111000001",
    ],
)
def test_other_numbers_stay(text):
    assert mask_cards(text) == text


@pytest.mark.parametrize(
    ("kinds", "card", "password"),
    [
        ("credentials", True, False),
        ("cards", False, True),
        ("cards,credentials", False, False),
        ("none", True, True),
    ],
)
async def test_the_setting_decides_what_is_stored_and_what_a_model_is_sent(
    sqlite_backend, model, kinds, card, password
):
    text = f"My card is {CARD} and password=tiger42Lily"
    async with sqlite_backend.connect(**model.settings, extraction="rules", mask=kinds) as memory:
        team = memory.profile("team")
        await team.ingest([said("Ana", text, metadata={"note": text}), said("Bo", "Hello.", id="b")], "s")
        await team.edit_message("s", "b", text)
        note = await team.remember(text)
        await team.recall(text, answer=False)
        first, second = (await team.messages()).messages
    for seen in (first.content, first.metadata["note"], second.content, note.content, model.calls[0].text):
        assert (CARD in seen, "tiger42Lily" in seen) == (card, password)


@pytest.mark.parametrize("value", ["card", "none,cards", ","])
def test_an_unknown_kind_is_refused(monkeypatch, value):
    monkeypatch.setenv("BACKSCROLL_MASK", value)
    with pytest.raises(InvalidInput, match="BACKSCROLL_MASK"):
        Settings.load()
