import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backscroll.language.terms import index_terms, normalised, query_terms


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("我住在北京。", "北京"),
        ("我养了一只猫", "猫"),
        ("ผมชอบกาแฟมาก", "กาแฟ"),
        ("서울에서 살아요", "서울"),
        ("Vivo en Málaga", "MALAGA"),
        ("A reunião acabou", "reuniões"),
        ("A reunião acabou", "reunioes"),
        ("os papéis", "papel"),
        ("Ana’s laptop", "ana"),
        ("ＡＢＣ Straße", "abc strasse"),
        ("failed with ERR_4012.", "err_4012"),
        ("failed with ERR_4012.", "4012"),
        ("(on v2.14.1)", "2.14.1"),
        ("see src/app/main.py", "main.py"),
        ("done🎉", "🎉"),
        ("nice 👍🏽", "👍"),
    ],
)
def test_a_text_holds_every_term_of_a_query_that_should_find_it(text, query):
    assert set() < set(query_terms(query)) <= set(index_terms(text).split())


def test_symbols_tell_languages_apart():
    assert index_terms("C++, C# and C").split() == ["c++", "c", "c#", "c", "and", "c"]


@pytest.mark.parametrize("word", ["हिन्दी", "мой", "shoes", "heroes", "plans"])
def test_marks_that_are_letters_and_english_plurals_are_kept(word):
    assert index_terms(word) == word


@pytest.mark.parametrize(
    ("query", "terms"),
    [
        ("Where does Ana's son live?", ["ana", "son", "live"]),
        ("¿Dónde está la oficina?", ["oficina"]),
        ("Quando é a festa?", ["festa"]),
        ("who is it", ["who", "is", "it"]),
        ('" * ?', []),
    ],
)
def test_stop_words_are_dropped_unless_nothing_else_is_left(query, terms):
    assert query_terms(query) == terms


def test_terms_are_limited_in_length_and_number():
    assert index_terms("x" * 500) == "x" * 64
    assert len(query_terms(" ".join(f"w{n}" for n in range(500)))) == 64


@settings(derandomize=True)
@given(st.text())
def test_any_text_gives_clean_terms_and_finds_itself(text):
    indexed = index_terms(text)
    assert '"' not in indexed
    assert indexed == " ".join(indexed.split())
    assert all(len(term) <= 64 for term in indexed.split())
    assert set(query_terms(text)) <= set(indexed.split())


def test_case_spacing_contractions_and_closing_marks_are_not_wording():
    assert normalised("  I DON’T  like tea!! ") == normalised("I do not like tea.")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("C++", "C"),
        ("1.5", "15"),
        ("-5", "5"),
        ("$5", "€5"),
        ("a < b", "a > b"),
        ("can", "can't"),
        ("?", "!"),
    ],
)
def test_numbers_negation_and_symbols_are_wording(one, other):
    assert normalised(one) != normalised(other)
