import pytest
from hypothesis import given
from hypothesis import strategies as st

from tocsin.core.text import fold, words


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("أَحْمَــد إلى المدرسة", "احمد الي المدرسه"),
        ("کیف", "كيف"),
        ("ﻣﺴﺎﻋﺪﺓ", "مساعدة"),
        ("İZMİR YARDIM", "izmir yardım"),
        ("٠١٢ ۳۴ ५६ ୭ ๘ ９", "012 34 56 7 8 9"),
        ("Éboulement STRAẞE", "eboulement strasse"),
        ("𝐇𝐄𝐋𝐏 ‮us", "help us"),
        ("ශ්‍රී", "ශ්රී"),
    ],
)
def test_spellings_of_one_word_fold_alike(one, other):
    assert fold(one) == fold(other)


@pytest.mark.parametrize(
    ("one", "other"), [("पानी", "पान"), ("ගංවතුර", "ගවතර"), ("น้ำ", "นำ"), ("かぎ", "かき")]
)
def test_vowel_signs_and_tones_are_kept(one, other):
    assert fold(one) != fold(other)


def test_a_word_is_not_cut_at_its_vowel_signs():
    assert words("#ගංවතුර_ବନ୍ୟା, Hatay'da 被困help") == ["ගංවතුර", "ବନ୍ୟା", "hatay", "da", "被困", "help"]


@given(st.text(st.characters()))
def test_folding_twice_changes_nothing_more(text):
    assert words(fold(text)) == words(text)
