import pytest

from tocsin.core.errors import InputError
from tocsin.core.language import detect
from tocsin.models.dialect import is_arabic
from tocsin.models.dialect.text import folded, light, paper
from tocsin.trainer.dialect.files import read_countries, read_unlabelled, read_varieties
from tocsin.trainer.dialect.recipe import SHIPPED, read_recipe


@pytest.mark.parametrize(
    "text",
    [
        "ساعدونا",
        "المية دخلت البيت",
        "گاعدين عالسطح وما نگدر ننزل، شلون چان الجسر",
        "الکهرباء مقطوعة فی البیت",
        "ﻧﺤﺘﺎﺝ ﻣﺎﺀ",
        "حسبي اللہ ونعم الوكيل",
        "@red_crescent_team https://example.org/a-long-link please الحقونا",
        "الطريق coupée من البارح",
    ],
)
@pytest.mark.parametrize("lang", ["ar", "und", "fa", "ur"])
def test_arabic_is_arabic_whatever_the_detector_says(text, lang):
    assert is_arabic(text, lang)


@pytest.mark.parametrize(
    "text",
    [
        "کمک کنید",
        "آب نداریم",
        "ما زير آوار هستيم كمك كنيد",
        "سیل خانه ما را برد",
        "ہمیں پانی چاہیے",
        "مدد کریں",
        "زموږ کور ونړېد",
        "یارمەتیمان بدەن ئاومان نییە",
        "اسان کي پاڻي گهرجي",
        "We are on the roof and the water is rising, يا رب",
        "ජලය ඉහළ යනවා",
        "١٢٣",
        "",
    ],
)
def test_its_neighbours_and_other_scripts_are_not(text):
    assert not is_arabic(text, detect(text))
    assert not is_arabic(text, "ar")


def test_each_normaliser_keeps_what_it_should():
    text = "RT @someone: أَغيثوووونا!! المدرسـة 12 #سيول_درنة #Flood OK 😭 https://example.org/x"
    assert paper(text) == "أغيثوونا المدرسة سيول درنة ok"
    assert light(text) == ": أغيثوونا !! المدرسة سيول درنة flood ok 😭"
    assert folded(text) == ": اغيثوونا !! المدرسه سيول درنه flood ok 😭"


@pytest.mark.parametrize(
    ("header", "delimiter"),
    [
        (("#1 tweet_ID", "#2 tweet_content", "#3 country_label", "#4 province_label"), "\t"),
        (("#1_tweetid", "#2_tweet", "#3_country_label", "#4_province_label"), "\t"),
        (("#1_id", "#2_content", "#3_country_label", "#4_province_label"), "\t"),
        (("ID", "Text", "Country", "Province"), ";"),
    ],
)
def test_labels_are_read_however_they_are_spelt(posts, tmp_path, header, delimiter):
    rows = [
        ("1", "وايد زين", "United_Arab_Emirates", "ae_Abu-Dhabi\u200e"),
        ("2", "شحالك", "UAE", "abu dhabi"),
        ("3", "شن الجو", "ly", ""),
    ]
    examples = read_countries([posts.write(tmp_path / "labels.csv", rows, header, delimiter=delimiter)])
    assert examples.texts.tolist() == ["وايد زين", "شحالك", "شن الجو"]
    assert examples.labels.tolist() == ["AE", "AE", "LY"]
    assert examples.provinces.tolist() == ["ae_Abu-Dhabi", "ae_Abu-Dhabi", ""]


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        (("text", "country"), ("مرحبا بكم", "Atlantis"), "line 2: 'Atlantis' is not an Arab country"),
        (("text", "town"), ("مرحبا بكم", "Derna"), "no column is called 'country'"),
        (("text", "country"), ("مرحبا بكم", ""), "no row with both"),
    ],
)
def test_a_bad_file_is_told_what_is_wrong(posts, tmp_path, header, row, message):
    with pytest.raises(InputError, match=message):
        read_countries([posts.write(tmp_path / "labels.csv", [row], header)])


def test_any_variety_but_standard_is_dialect(posts, tmp_path):
    path = posts.write(
        tmp_path / "gate.csv", [("نرجو العون", "MSA"), ("عايز مية", "egypt")], ("tweet", "dialect")
    )
    assert read_varieties([path]).labels.tolist() == ["standard", "dialect"]


def test_unlabelled_texts_are_arabic_distinct_and_not_from_the_dev_set(posts, tmp_path):
    rows = [("عايز مية",), ("عايز مية!!",), ("send water",), ("نبي خبزة",)]
    assert len(read_unlabelled([posts.write(tmp_path / "more.csv", rows, ("text",))], ["نبي خبزه"])) == 1


def test_the_papers_recipe_has_its_settings_and_takes_another_encoder():
    first = read_recipe("paper").country.members[0]
    assert (first.encoder.name, first.encoder.window) == ("asafaya/bert-base-arabic", 128)
    assert (first.tuning.rank, first.tuning.epochs, first.tuning.batch, first.tuning.rate) == (0, 3, 80, 2e-5)
    for path in SHIPPED.glob("*.toml"):
        members = read_recipe(path.stem, "another").country.members
        assert all(member.encoder.name == "another" for member in members if member.kind == "encoder")


def test_a_mistake_in_a_recipe_is_named(tmp_path):
    (tmp_path / "mine.toml").write_text('[[country.members]]\nname = "a"\nkind = "svm"\ncots = 1\n')
    with pytest.raises(InputError, match="cots"):
        read_recipe("mine.toml")
    with pytest.raises(InputError, match="one of: default"):
        read_recipe("missing")
