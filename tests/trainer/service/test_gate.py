import numpy as np
import pytest
import torch
from shorthand import drain
from sklearn.metrics import average_precision_score
from small_world import CALM, MARKERS, NEW_MARKER, PLEAS, arabic, missed_pleas, sentences

from tocsin.core.post import Post
from tocsin.core.settings import load_settings
from tocsin.models import load
from tocsin.models.urgency.outputs import WIDTH
from tocsin.models.urgency.reader import linear
from tocsin.models.urgency.spec import UrgencySpec, Voter
from tocsin.trainer.service import urgency
from tocsin.trainer.service.gate import recalls
from tocsin.trainer.service.learning import Judge, keeping_recall
from tocsin.trainer.urgency.figures import average_precision
from tocsin.trainer.urgency.labels import Example, Targets
from tocsin.trainer.urgency.memory import Memory

on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


def flagged(texts):
    return np.mean([said.urgent for said in load().assess(texts)])


def countries(texts):
    return [said.dialect.country for said in load().assess(texts)]


def test_a_better_urgency_model_is_promoted_and_flags_pleas_that_left_early(site, tocsin):
    later = missed_pleas(40, "later")
    assert sum(said.features is None and not said.urgent for said in load().assess(later)) > 30
    site.post([*later, *sentences(100, PLEAS + CALM, "traffic")])
    site.review()

    run = site.retrain()["urgency"]

    assert run.verdict == "promoted", run
    assert run.counts["let_through"] > 0 and run.checks[0].candidate > run.checks[0].serving
    assert {"reference recall, en", "reference recall, fr"} <= {check.name for check in run.checks}
    assert site.store.runs(1, "urgency") == [run] and load().version == run.candidate
    assert flagged(missed_pleas(50, "new")) > 0.9 and flagged(sentences(50, PLEAS, "new")) == 1
    calm = load().assess(sentences(50, CALM, "new"))
    assert not any(said.urgent for said in calm) and sum(said.features is None for said in calm) > 25

    assert "230 posts" in tocsin("models", "assess-again", "--since", "1h").stderr
    drain(site.database, site.settings, load())
    again = site.rows()[: len(later)]
    assert {row.model for row in again} == {run.candidate} and sum(row.urgent for row in again) > 35


@on_sqlite
def test_the_same_evidence_is_not_promoted_twice_nor_again_after_a_rollback(site, tocsin):
    site.review()
    first, second = site.retrain()["urgency"], site.retrain()["urgency"]
    assert (first.verdict, second.verdict) == ("promoted", "rejected")
    shown = tocsin("models").stdout
    assert f"Serving {first.candidate}" in shown and "reference recall, en" in shown

    tocsin("models", "rollback")
    third = site.retrain()["urgency"]
    assert load().version == first.serving and third.verdict == "skipped" and "rolled back" in third.reason


@on_sqlite
def test_a_better_dialect_model_is_promoted(site):
    later = arabic(40, NEW_MARKER, "later")
    assert countries(later).count("LY") < 25
    site.post([text for word in MARKERS.values() for text in arabic(40, word)])
    site.correct(arabic(90, NEW_MARKER), dialect="LY")

    runs = site.retrain()

    assert (runs["dialect"].verdict, runs["urgency"].verdict) == ("promoted", "skipped"), runs
    assert countries(later) == ["LY"] * 40 and countries(arabic(20, MARKERS["EG"], "later")) == ["EG"] * 20


@on_sqlite
def test_flipped_corrections_win_on_their_own_kind_and_are_still_not_promoted(site):
    before = load().version
    site.review(flipped=True)
    site.correct(sentences(200, CALM, 1), level=3)
    site.correct(arabic(90, MARKERS["EG"]), dialect="IQ")

    for run in site.retrain().values():
        assert run.verdict == "rejected" and run.checks[0].passed, run
    assert load().version == before


@on_sqlite
def test_one_post_repeated_50000_times_counts_once(site, monkeypatch):
    monkeypatch.setenv("TOCSIN_RETRAIN__PSEUDO_LABELS", "true")
    site.settings = load_settings()
    site.review()
    long_and_calm = [f"{text} " * 40 for text in sentences(20, CALM, "traffic")]  # so none leaves early
    site.post([*sentences(100, PLEAS, "traffic"), *long_and_calm])
    quiet = site.retrain()["urgency"]

    (text,) = sentences(1, PLEAS, "viral")
    flood = [Post(source="x", id=f"copy {n}", text=f"RT @u{n}: {text}") for n in range(50_000)]
    drain(site.database, site.settings, load(), flood)
    loud = site.retrain()["urgency"]

    assert quiet.verdict == "promoted" and quiet.counts["pseudo_labels"] > 0
    assert loud.counts["traffic"] == quiet.counts["traffic"] + 1
    assert flagged(missed_pleas(50, "new")) > 0.9 and flagged(sentences(50, CALM, "new")) == 0


@on_sqlite
def test_a_run_that_breaks_is_recorded_without_a_posts_text(site, monkeypatch):
    def broken(*_):
        raise ValueError("trapped at 12 Mill Road")

    monkeypatch.setattr(urgency, "learn", broken)
    site.review()
    runs = site.retrain()
    assert (runs["urgency"].verdict, runs["dialect"].verdict) == ("failed", "skipped")
    assert "ValueError" in runs["urgency"].reason and "Mill" not in runs["urgency"].reason
    assert not site.store.promotions() and not (site.settings.home / "retraining").exists()


def test_heads_that_find_fewer_pleas_get_their_line_lowered_just_enough():
    features = np.int8([[100]] * 90 + [[1]] * 10 + [[-100]] * 100)
    targets = Targets.of([Example(text="", levels=(3 * (n < 100),)) for n in range(200)])
    examples = Memory(features, np.zeros((200, 1)), targets, np.ones(200), ["en"] * 200)
    weight = torch.zeros(WIDTH, 1)
    weight[2:4] = 0.05
    voters = (Voter(name="encoder", kind="encoder", line=0, weight=1),)
    spec = UrgencySpec(voters=voters, bias=0, warning=0, extreme=0, needs=(0,) * 8)
    base, timid = (linear(weight, shift * (weight[:, 0] > 0)) for shift in (0.0, -0.32))
    assert keeping_recall(Judge(spec, base), timid, examples).voters[0].line == -0.3


def test_the_gates_average_precision_is_scikit_learns():
    random = np.random.default_rng(0)
    truth, scores, rows = (
        random.random(200) < 0.3,
        random.random(200).round(1),
        random.integers(200, size=200),
    )
    assert average_precision(truth, scores)(rows) == pytest.approx(
        average_precision_score(truth[rows], scores[rows])
    )


def test_a_loss_in_one_small_language_fails_though_the_whole_is_within_the_margin():
    languages, found = ["en"] * 1000 + ["si"] * 60, np.ones(1060, bool)
    checks = recalls(languages, [found, found, np.arange(1060) < 1054], 0.05)
    assert {check.name[-2:]: check.passed for check in checks} == {"en": True, "si": False}


def test_small_losses_cannot_add_up_night_after_night():
    base, first, second = (np.arange(1000) >= lost for lost in (0, 30, 60))
    assert next(recalls(["en"] * 1000, [base, base, first], 0.05)).passed
    assert not next(recalls(["en"] * 1000, [base, first, second], 0.05)).passed
