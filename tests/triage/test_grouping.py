import pytest
from hypothesis import given
from hypothesis import strategies as st

from tocsin.core.post import Post
from tocsin.triage.grouping import choose, clues, follows

PLEA = "Family of five trapped on the roof at 12 Canal Street and the water is still rising"


def post(text, **fields):
    return Post(source="x", id="1", text=text, **fields)


def folds(one, other):
    first, second = (clues(post(item) if isinstance(item, str) else item) for item in (one, other))
    forward, back = choose(second, [[first]]) == 0, choose(first, [[second]]) == 0
    assert forward == back
    return forward


@pytest.mark.parametrize(
    "copy",
    [
        f"RT @amal: {PLEA}",
        f"RT @bo: RT @amal {PLEA} https://t.co/x1",
        f"Pls RT @amal: {PLEA[:50]}…",
        f"RT @amal: {PLEA[:61]} ... http://t.co/x2",
        f"RT @amal: {PLEA} htt…",
        f"“@amal: {PLEA}”",
        f"@police @army {PLEA}. @redcross",
        f"{PLEA} via @amal",
        f"🆘 URGENT: {PLEA.lower()}!!! Please share #flood",
        PLEA.replace("12", "١٢"),
    ],
)
def test_a_retweet_or_near_copy_folds(copy):
    assert folds(post(PLEA, author="amal"), copy)


@pytest.mark.parametrize(
    ("template", "one", "other"),
    [
        (PLEA + ", call {}", "0912345678", "0912345679"),
        (PLEA + ", flat {}", "1/23", "12/3"),
        (PLEA + ", flat {}", "1", "12"),
        (PLEA + ", flat {}...", "1", "12"),
        (PLEA + "{}", "", ", flat 4"),
        (PLEA + " #flood #{}", "Derna", "Susa"),
        (PLEA + ", ask for @{}", "ali", "omar"),
        ("@{} is trapped on the roof at 12 Canal Street with two children", "ali", "omar"),
        (PLEA + " https://maps.example/?q={}", "32.1,22.1", "32.1,22.7"),
        ("We are 4 people trapped and need a boat, our location: https://t.co/{}", "a1", "b2"),
        ("Somebody has to get this poor family off their roof https://t.co/{}", "a1", "b2"),
        (PLEA + ". Name: @{}", "ali", "omar"),
        ("عائلة {} محاصرة فوق السطح في شارع البحر والماء يرتفع", "أحمد", "محمود"),
        ("{}一家五口被困在屋顶上水还在涨请求救援", "王", "李"),
        ("RT @amal: " + PLEA + " {}", "north", "south"),
        ("{} RT @amal: " + PLEA, "", "We are next door and stuck too"),
        ("RT @{}: " + PLEA[:45] + "…", "amal", "bo"),
        ("RT @amal: " + PLEA + ", flat {}", "A…", "B, top floor"),
        (PLEA + "{}", "", " #4B"),
        (PLEA + " #flood {}", "", "#B"),
        (PLEA + ". @{}", "0912345678", "0912345679"),
        (PLEA + ", reach us via @{}", "ali", "omar"),
        ("Gül Sitesi {} Blok enkaz altında beş kişi var yardım edin", "C", "Ç"),
        ("Nhà anh {} ở thôn 3 bị ngập tới mái cần cứu gấp", "Hùng", "Hưng"),
    ],
)
def test_two_pleas_on_one_template_never_fold(template, one, other):
    assert not folds(template.format(one), template.format(other))


def test_a_plea_that_says_where_it_is_folds_whatever_its_short_link():
    assert folds(f"{PLEA} https://t.co/a1", f"{PLEA} https://t.co/b2")


def test_a_phone_number_may_be_spaced_either_way():
    assert folds(f"{PLEA} 091 234 5678", f"{PLEA} 0912345678")


def test_a_copy_may_lose_all_its_accents_or_change_their_case():
    text = "Gül Sitesi Ç Blok enkaz altında beş kişi var"
    assert folds(text, "Gul Sitesi C Blok enkaz altinda bes kisi var")
    assert folds(text, "LÜTFEN @gökçe GÜL SİTESİ Ç BLOK ENKAZ ALTINDA BEŞ KİŞİ VAR!")


@pytest.mark.parametrize(
    "text", ["Please help us", "3 people trapped", "Help us, we are trapped on the roof with our children"]
)
def test_strangers_who_write_the_same_everyday_words_stay_apart(text):
    assert not folds(post(text, author="amal"), post(text, author="bo"))
    assert folds(post(text, author="amal"), post(f"RT @amal: {text}", author="bo"))


@pytest.mark.parametrize("text", ["Trapped, call 091 234 5678", "A family is trapped on a roof in Derna"])
def test_a_strangers_copy_folds_if_it_has_a_phone_number_or_a_name(text):
    assert folds(post(text, author="amal"), post(text.lower(), author="bo"))


def test_the_same_words_from_two_places_stay_apart():
    assert not folds(post(PLEA, lat=32.76, lon=22.63), post(PLEA, lat=32.9, lon=21.96))
    assert not folds(post(PLEA, author="amal"), post(PLEA, author="bo", lat=32.9, lon=21.96))


def test_a_retweet_cut_before_the_address_joins_neither_plea():
    known = [[clues(post(f"{PLEA} in {town}"))] for town in ("Derna", "Susa")]
    assert choose(clues(post(f"RT @user: {PLEA[:60]}…")), known) is None


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ("Nobody came, we are still here", True),
        (f"{PLEA}, now 6 of us", True),
        (PLEA.replace("12", "40"), False),
        (PLEA.replace("roof", "bridge"), False),
        ("A man is under the rubble in Fig Road", False),
    ],
)
def test_an_authors_later_plea_follows_on_unless_it_names_other_people(later, expected):
    assert follows(post(later), post(PLEA)) is expected


ALPHABETS = ("bcdfghjkmn", "0123456789", "جحخدذشصض", "කගචජටඩ", "王李张刘陈")
WORD = st.one_of(*(st.text(letters, min_size=1, max_size=8) for letters in ALPHABETS))
WORDS = st.lists(WORD, min_size=8, max_size=25)


@given(WORDS, st.data())
def test_any_changed_word_keeps_two_posts_apart(words, data):
    at = data.draw(st.integers(0, len(words) - 1))
    other = [*words[:at], data.draw(WORD.filter(lambda word: word != words[at])), *words[at + 1 :]]
    wrap = data.draw(st.sampled_from(["{}", "RT @amal: {}", "{} #flood"]))
    assert not folds(wrap.format(" ".join(words)), wrap.format(" ".join(other)))


@given(WORDS, st.integers(40, 200))
def test_a_retweet_folds_wherever_it_is_cut(words, length):
    text = " ".join(words)
    assert folds(post(text, author="amal"), f"RT @amal: {text[:length]}{'…' * (length < len(text))}")


@given(st.text(st.characters()))
def test_any_text_folds_with_itself_but_not_between_two_senders(text):
    assert folds(text, text)
    assert not folds(post(text, direct=True, author="+1"), post(text, direct=True, author="+2"))
