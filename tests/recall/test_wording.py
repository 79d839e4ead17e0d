from hypothesis import given
from hypothesis import strategies as st

from backscroll.language.matching import QueryTerms


@given(st.text(min_size=1, max_size=30), st.integers(0, 400), st.integers(0, 400))
def test_an_excerpt_fits_and_holds_the_match(filler, before, after):
    text = f"{filler * before}\n\nThe zqxvault is open.\n\n{filler * after}"
    excerpt = QueryTerms(["zqxvault"]).excerpt(text)
    assert len(excerpt.encode()) <= 4096
    assert "zqxvault" in excerpt
    assert excerpt.strip("…") in text


def test_a_term_is_held_in_any_of_its_forms_but_not_inside_another_word():
    wanted = QueryTerms(["hiking", "car", "北京"])
    assert wanted.found_in("I hiked to 北京市 for my career") == {"hike", "北京"}
