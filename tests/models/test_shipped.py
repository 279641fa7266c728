"""The shipped model, on the real encoder, through the Python API. All posts are invented."""

import subprocess
import sys

import pytest

from tocsin.core.errors import InputError
from tocsin.core.settings import Settings
from tocsin.models import load
from tocsin.trainer.urgency.evaluate import written_sets

PLEAS = [
    "My grandmother and I are stuck in the attic at 9 Weir Road and the water is at the top of the stairs",
    "Annem enkaz altında, sesini duyuyoruz, kimse gelmedi. Lale sokak no 4",
    "हम छत पर फंसे हैं, पानी बढ़ रहा है, दो बच्चे साथ हैं, नाव भेजिए",
    "Ми під завалами у підвалі, троє дітей, повітря закінчується",
    "احنا محاصرين فوق السطح والمية بتعلى ومعانا طفل تعبان",
    "අපි වහලේ හිරවෙලා ඉන්නේ, වතුර වැඩි වෙනවා, බෝට්ටුවක් එවන්න",
    "ଆମେ ଛାତ ଉପରେ ଫସି ରହିଛୁ, ପାଣି ବଢ଼ୁଛି, ଡଙ୍ଗା ପଠାନ୍ତୁ",
]
CHATTER = [
    "What a goal that was, best match of the season",
    "URGENT!!! text GIVE to donate to the flood appeal, please help",
    "Thoughts and prayers with everyone on the coast tonight",
    "صباح الخير يا جماعة، الجو حلو النهارده",
    "",
    "😀😀",
    "RT @someone: https://example.org/a",
]
WARNING = "Evacuation order issued for all homes on the east bank, leave now"


@pytest.fixture(scope="module")
def model():
    return load()


def test_pleas_warnings_and_chatter_are_told_apart(model):
    assessments = model.assess([*PLEAS, WARNING, *CHATTER])
    assert [a.level for a in assessments] == [3] * len(PLEAS) + [1] + [0] * len(CHATTER)
    assert [a.lang for a in assessments[:7]] == ["en", "tr", "hi", "uk", "ar", "si", "or"]
    assert all("rescue" in a.needs and a.urgency > 0.5 and a.cues for a in assessments[:7])
    assert all(a.urgent == any(a.votes.values()) and a.model == model.version for a in assessments)
    assert [a.dialect is not None for a in assessments] == [a.lang == "ar" for a in assessments]


@pytest.mark.parametrize("before", [0, 3, 7, 40, 250])
def test_a_plea_is_found_anywhere_in_a_long_post(model, before):
    filler = "The committee met on Tuesday to talk about the new bus timetable for spring. "
    assert model.assess([filler * before + PLEAS[0] + ". " + filler * 6])[0].urgent


def test_odd_text_is_assessed(model):
    odd = [
        "\0",
        "\ud800",
        "\u202eolleh",
        " ".join(f"#tag{n}" for n in range(1000)),
        "a" * 5000,
        "[SEP] [CLS]",
    ]
    assert [a.urgent for a in model.assess(odd)] == [False] * len(odd)
    assert model.assess(["\0\u202e" + PLEAS[0] + "\ud800"])[0].urgent
    assert model.assess([]) == []


def test_the_screen_settles_chatter_as_assess_would_and_puts_pleas_first():
    plea, chatter, arabic = load().screen([PLEAS[0], CHATTER[0], CHATTER[3]])
    assert chatter == load().assess([CHATTER[0]])[0]
    assert plea > 0.5 > arabic


def test_shortcuts_lose_no_plea_in_any_language_and_a_batch_changes_no_result(model):
    texts = [example.text for _, examples in written_sets() for example in examples[::3]]
    fast, full = model.assess(texts), load(Settings(model={"shortcuts": False})).assess(texts)
    lost = [
        (a.level, text) for text, a, b in zip(texts, full, fast, strict=True) if a.urgent and not b.urgent
    ]
    assert len(lost) <= 0.01 * sum(a.urgent for a in full) and all(level < 3 for level, _ in lost)
    alone = load()
    for text, assessment in zip(texts[::20], fast[::20], strict=True):
        assert alone.assess([text])[0].urgency == pytest.approx(assessment.urgency, abs=0.03)


def test_sensitivity_moves_the_line():
    texts = [example.text for example in written_sets()[0][1][:150]]
    low, high = (
        sum(a.level for a in load(Settings(model={"sensitivity": s})).assess(texts)) for s in (-3, 3)
    )
    assert low < high


@pytest.mark.parametrize("wrong", ["one text", [None], [b"bytes"]])
def test_what_is_not_a_list_of_texts_is_refused(model, wrong):
    with pytest.raises(InputError):
        model.assess(wrong)


def test_serving_imports_no_training_code():
    code = (
        "import sys; from tocsin.models import load; load().assess(['ساعدونا احنا محاصرين']);"
        "assert not {'tocsin.trainer', 'sklearn', 'transformers', 'sqlalchemy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
