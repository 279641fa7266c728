import pytest
from hypothesis import given
from hypothesis import strategies as st

from tocsin.models.urgency.cleaning import clean


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("RT @someone: Stuck on the roof https://t.co/abc", "Stuck on the roof"),
        ("#KeralaFloods #need_water", "Kerala Floods need water"),
        ("call +44 7700 900123 or ٠٧٧٠٠٩٠٠١٢٣", "call 000 or 000"),
        ("5 people at 12 Mill Lane", "5 people at 12 Mill Lane"),
        ("HELP US!!!😭😭trapped", "help us! trapped"),
        ("𝐇𝐞𝐥𝐩 food &amp; water 🆘", "Help food & water sos"),
        ("#ගංවතුර ශ්\u200dරී", "ගංවතුර ශ්\u200dරී"),
        ("سَاعِدونـــا", "ساعدونا"),
        ("http://example.org/aช่วยด้วย", "ช่วยด้วย"),
    ],
)
def test_cleaning(text, cleaned):
    assert clean(text) == cleaned


@given(st.text(st.characters()) | st.text("ช#@aA1 .\ud800", max_size=300))
def test_any_text_can_be_tokenized_and_a_retweet_equals_its_original(text):
    cleaned = clean(text)
    assert all(len(word) <= 100 for word in cleaned.encode().decode().split())
    assert clean(f"RT @someone: {text}") == cleaned
