import csv
import json

import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score, roc_auc_score
from tiny import tiny_encoder
from typer.testing import CliRunner

from tocsin.cli.main import build
from tocsin.core.assessment import Assessment
from tocsin.core.errors import InputError
from tocsin.models.encoder.engine import Encoders
from tocsin.models.encoder.spec import EncoderSpec
from tocsin.models.encoder.tokens import Tokens
from tocsin.models.urgency.outputs import WIDTH
from tocsin.models.urgency.reader import linear
from tocsin.models.urgency.shortcuts import Audience
from tocsin.models.urgency.spec import UrgencySpec, Voter
from tocsin.models.urgency.vote import decide
from tocsin.trainer.finetune import Tuning
from tocsin.trainer.urgency.adapt import Guide, adapt
from tocsin.trainer.urgency.distil import own_languages, safe_exit
from tocsin.trainer.urgency.figures import figures
from tocsin.trainer.urgency.folds import split
from tocsin.trainer.urgency.heads import factor
from tocsin.trainer.urgency.labels import Example, Targets, practice_posts, read_examples, written_examples
from tocsin.trainer.urgency.lexical import as_in_a_new_event, fit_lexical
from tocsin.trainer.urgency.lines import draw_lines


def run(*arguments):
    return CliRunner().invoke(build(arguments[0]), list(map(str, arguments)), catch_exceptions=False).stdout


def write(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


@pytest.mark.parametrize(
    ("content", "levels"),
    [
        ("text,level\na b,3\nc d,1\n", [(3,), (1,)]),
        ("Text;Level\r\na b;1.0\r\n;\r\nc d;0\r\ne f;\r\n", [(1,), (0,)]),
        ("message,urgent\na b,TRUE\nc d,No\n", [(2, 3), (0, 1)]),
        ("tweet,label\na b,1\nc d,0\n", [(2, 3), (0, 1)]),
        ("tweet,label\na b,1\nc d,2\n", [(1,), (2,)]),
        ("text,label\na b,Extremely Urgent\nc d,not_urgent\n", [(3,), (0,)]),
    ],
)
def test_labels_are_read_as_people_write_them(tmp_path, content, levels):
    (tmp_path / "labels.csv").write_text(content)
    assert [example.levels for example in read_examples(tmp_path / "labels.csv")] == levels


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("text", "level"), ("help us", 3), ("hello", 0)], "Too few rows"),
        ([("text", "level"), *((f"hello {n}", 0) for n in range(50))], "Only one class"),
        ([("text", "level"), *((f"hello {n}", 3 * (n < 4)) for n in range(50))], "4 are urgent"),
        ([("text", "score"), ("help us", 3)], "no column 'level' among 'text', 'score'"),
        ([("words", "level"), *[("we are on the roof", 3)] * 5], "no column 'text' among 'words', 'level'"),
        ([("text", "level"), ("help us", 3), ("hello", 7)], "line 3: the level is '7'"),
        ([("text", "level", "needs"), ("help us", 3, "boats")], "'boats' is not a need"),
    ],
)
def test_labels_that_cannot_train_a_model_say_why(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        run("train", "urgency", write(tmp_path / "labels.csv", rows))
    assert not (tmp_path / "bundle").exists()


def test_a_text_and_its_retweet_and_its_original_share_a_fold():
    examples = [
        Example(text=f"post {n}", original=f"mesaj {n}", levels=(0,), event=str(n % 9)) for n in range(200)
    ]
    folds = split([*examples, *(Example(text=f"RT @a: {e.text}", levels=(0,)) for e in examples)], ["4"])
    numbers = [
        [e.text.split()[1] for e in fold] for fold in (folds.training, folds.calibration, folds.reference)
    ]
    assert sum(map(len, numbers)) == 400 == 2 * sum(len(set(fold)) for fold in numbers)
    assert {e.event for e in folds.reference} == {"4"} and folds.calibration


def test_a_weak_member_speaks_only_when_it_is_sure():
    random = np.random.default_rng(0)
    urgent = random.random(4000) < 0.1
    odds = np.float32(np.stack([random.normal(2 * urgent - 1, 1.5), random.normal(8 * urgent - 5, 2)], 1))
    targets = Targets.of([Example(text="", levels=(2, 3) if flag else (0, 1)) for flag in urgent])
    voters = tuple(Voter(name=name, kind="classifier", line=0, weight=0) for name in ("weak", "strong"))
    careless, outputs = (
        UrgencySpec(voters=voters, bias=0, warning=0, extreme=0, needs=(0,) * 8),
        np.zeros((4000, WIDTH)),
    )
    careful = decide(draw_lines(careless, outputs, odds, targets, np.ones(4000), 1), outputs, odds)
    assert (
        f1_score(urgent, careful.urgent)
        > 0.8
        > 0.5
        > f1_score(urgent, decide(careless, outputs, odds).urgent)
    )
    assert careful.urgency.mean() == pytest.approx(urgent.mean(), abs=0.01)


def test_a_member_that_is_never_sure_is_not_made_to_speak():
    random = np.random.default_rng(0)
    urgent = random.random(4000) < 0.1
    odds = np.float32(np.stack([random.normal(0.1 * urgent, 0.3), random.normal(8 * urgent - 5, 2)], 1))
    targets = Targets.of([Example(text="", levels=(2, 3) if flag else (0, 1)) for flag in urgent])
    voters = tuple(Voter(name=name, kind="classifier", line=0, weight=0) for name in ("weak", "strong"))
    spec = UrgencySpec(voters=voters, bias=0, warning=0, extreme=0, needs=(0,) * 8)
    weak, _ = draw_lines(spec, np.zeros((4000, WIDTH)), odds, targets, np.ones(4000), 1.5).voters
    assert weak.line > odds[:, 0].max()
    odds[:, 0] -= urgent  # nor does a member that is mostly wrong count against the score
    weak, strong = draw_lines(spec, np.zeros((4000, WIDTH)), odds, targets, np.ones(4000), 1.5).voters
    assert weak.weight == 0 < strong.weight


def test_a_word_that_marks_one_events_pleas_earns_the_lexical_member_no_trust():
    events, urgent = np.arange(600) // 100, np.arange(600) % 3 == 0
    tokens = Tokens(2 * events + urgent, np.ones(600, np.int64), np.arange(600))
    tokens = Tokens(np.insert(tokens.ids, range(600), 99), 2 * tokens.lengths, tokens.owners)
    training, held = np.arange(0, 600, 2), np.arange(1, 600, 2)
    odds = fit_lexical(tokens.take(training), urgent).logits(tokens)
    anew = as_in_a_new_event(odds, tokens, urgent, list(map(str, events)), training, held)
    assert roc_auc_score(urgent[held], odds[held]) == 1
    assert roc_auc_score(urgent[held], anew[held]) == pytest.approx(0.5, abs=0.03)


def test_the_compact_features_keep_the_head_exactly():
    torch.manual_seed(0)
    pooled, head = torch.randn(300, 200) + 3, linear(torch.randn(WIDTH, 200), torch.randn(WIDTH))
    projection, heads = factor(head, pooled)
    torch.testing.assert_close(heads(projection(pooled)), head(pooled), atol=1e-3, rtol=1e-3)
    assert projection(pooled).abs().max() < 128


def test_figures_agree_with_scikit_learn():
    truth, said = np.random.default_rng(0).integers(4, size=(2, 80)).tolist()
    assessments = [
        Assessment(
            lang="en", urgent=n > 1, urgency=n / 3, level=n, needs=(), votes={}, dialect=None, model=""
        )
        for n in said
    ]
    found = figures(assessments, Targets.of([Example(text="", levels=(level,)) for level in truth]))
    assert found["four-level macro-F1"].value == pytest.approx(f1_score(truth, said, average="macro"))
    assert found["macro-F1"].value == pytest.approx(
        f1_score(np.array(truth) > 1, np.array(said) > 1, average="macro")
    )
    assert found["recall"].low < found["recall"].value < found["recall"].high


def test_the_encoder_learns_from_a_teacher_what_no_label_says(tmp_path):
    spec = EncoderSpec(name=str(tiny_encoder(tmp_path / "encoder")), layers=2)
    texts = ["we need water", "the match is today", "ساعدونا"]
    answers = torch.zeros(2, WIDTH).index_put_((torch.arange(2), torch.tensor([2, 0])), torch.tensor(8.0))
    guide = Guide(dict(zip(texts, (0, 1, 0), strict=True)), answers, torch.eye(2), texts)
    original = Example(text="مباراة", levels=(0, 1), translation=texts[1])
    adapted = adapt(Encoders(), spec, Tuning(rate=5e-3, epochs=60), [original], (), tmp_path, guide=guide)
    pooled = Encoders().build(spec, adapted.tuned.tensors).pool([*texts, original.text])
    assert (pooled @ adapted.weight.T + adapted.bias)[:, :4].argmax(1).tolist() == [2, 0, 2, 0]


def test_a_hard_language_keeps_a_strict_exit_and_does_not_hold_back_an_easy_one():
    languages = ["en"] * 700 + ["ar"] * 400 + ["xx"] * 50
    tokens = Tokens(np.zeros(3 * 1150, np.int64), np.full(1150, 3), np.arange(1150))
    audience = Audience.of(
        tokens, languages, np.array([255], np.uint8), ["ar", "en"], own_languages(languages)
    )
    guessed = np.zeros((1150, WIDTH), np.float32)
    guessed[700:1100, 0], guessed[1100:, 0] = 6, 9
    spec = UrgencySpec(voters=(), bias=0, warning=0, extreme=0, needs=())
    english, familiar, anyone = (
        safe_exit(spec, depth, language, guessed, np.full(1150, 2), audience)
        for depth, language in ((0, "en"), (0, ""), (6, ""))
    )
    assert english.urgent > -3 > familiar.urgent > -9 > anyone.urgent
    assert audience.admitted("en", strangers=False).sum() == 700
    assert audience.admitted("", strangers=False).sum() == 400
    assert audience.admitted("", strangers=True).sum() == 450


TUNED = "exits = [0, 1]\n[tuning]\nrate = 3e-3\nepochs = 2\n"
TAUGHT = (
    "[tuning]\nrate = 3e-3\n[teacher]\nsplices = 50\nunlabelled = 30\ntuning = {{ rate = 3e-3 }}\n"
    "encoder = {{ name = '{}', layers = 1 }}\n"
)


@pytest.mark.parametrize("more", ["", TUNED, TAUGHT], ids=["frozen", "adapted", "taught"])
def test_a_users_csv_trains_a_model_that_evaluate_measures(tmp_path, more, monkeypatch):
    monkeypatch.setattr("tocsin.trainer.urgency.teacher.practice_posts", lambda: practice_posts()[::50])
    english = [(e.text, "yes" if e.urgent else "no") for e in written_examples() if e.lang == "en"][::2]
    more = more.format(tmp_path / "encoder")
    train, test = (
        write(tmp_path / f"{n}.csv", [("Message", "Urgent"), *rows])
        for n, rows in enumerate((english[1::2], english[::10]))
    )
    # A tuned encoder is measured with no other member to lean on.
    members = '[[members]]\nkind = "encoder"\n' + ("" if more else '[[members]]\nkind = "lexical"\n')
    encoder = f"[encoder]\nname = '{tiny_encoder(tmp_path / 'encoder')}'\nlayers = 2\n"
    (tmp_path / "recipe.toml").write_text(f"written = 0\n{more}{encoder}{members}")
    run(
        "train",
        "urgency",
        train,
        "--recipe",
        "recipe.toml",
        "--unlabelled",
        write(tmp_path / "posts.csv", [("text",), *([text] for text, _ in practice_posts()[:99])]),
        "--out",
        "mine",
    )
    result = json.loads(run("evaluate", test, "--bundle", "mine", "--format", "jsonl"))
    assert result["rows"] == len(english[::10])
    assert result["figures"]["average precision"]["value"] > 0.6
    assert result["figures"]["recall"]["value"] > 0.6
