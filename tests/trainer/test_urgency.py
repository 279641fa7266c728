import csv
import json

import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score
from tiny import tiny_encoder
from typer.testing import CliRunner

from tocsin.cli.main import build
from tocsin.core.assessment import Assessment
from tocsin.core.errors import InputError
from tocsin.models.urgency.outputs import WIDTH
from tocsin.models.urgency.reader import linear
from tocsin.models.urgency.spec import UrgencySpec, Voter
from tocsin.models.urgency.vote import decide
from tocsin.trainer.urgency.figures import figures
from tocsin.trainer.urgency.folds import split
from tocsin.trainer.urgency.heads import factor
from tocsin.trainer.urgency.labels import Example, Targets, read_examples, written_examples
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


@pytest.mark.parametrize(
    "more", ["", "exits = [0, 1]\n[tuning]\nrate = 3e-3\nepochs = 2\n"], ids=["frozen", "adapted"]
)
def test_a_users_csv_trains_a_model_that_evaluate_measures(tmp_path, more):
    english = [(e.text, "yes" if e.urgent else "no") for e in written_examples() if e.lang == "en"]
    train, test = (
        write(tmp_path / f"{n}.csv", [("Message", "Urgent"), *rows])
        for n, rows in enumerate((english[1::2], english[::10]))
    )
    members = '[[members]]\nkind = "lexical"\n[[members]]\nkind = "encoder"\n'
    encoder = f"[encoder]\nname = '{tiny_encoder(tmp_path / 'encoder')}'\nlayers = 2\n"
    (tmp_path / "recipe.toml").write_text(f"written = 0\n{more}{encoder}{members}")
    run("train", "urgency", train, "--recipe", "recipe.toml", "--out", "mine")
    result = json.loads(run("evaluate", test, "--bundle", "mine", "--format", "jsonl"))
    assert result["rows"] == len(english[::10])
    assert result["figures"]["average precision"]["value"] > 0.7
    assert result["figures"]["recall"]["value"] >= result["figures"]["encoder alone: recall"]["value"] > 0.6
