import pytest

from tocsin.models.urgency.paper.preprocessing import preprocess


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("RT @aid_desk: We're TRAPPED!! https://t.example/a#nepalquake 😢", "were trapped"),
        ("#NepalEarthquake#needwater, now", "nepal earthquake need water now"),
        ("food &amp; water &#x27;today&#39;", "food water today"),
        ("Call +94 77 555 0100", "call 000"),
        ("#ගංවතුර ප්\u200dරශ්න #FloodRelief", "ගංවතුර ප්\u200dරශ්න floodrelief"),
        ("#ବନ୍ୟା ସାହାଯ୍ୟ। #needwater", "ବନ୍ୟା ସାହାଯ୍ୟ needwater"),
        ("#inundación", "inundación"),
        ("#" + "a" * 70, "a" * 70),
        ("\0\ud800 …", ""),
    ],
)
def test_a_post_becomes_lower_case_words_with_english_hashtags_split(text, words):
    assert preprocess(text) == words
