from collections import Counter

import numpy as np
import pytest
from scipy import sparse, special
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.naive_bayes import MultinomialNB

from tocsin.core.dialects import REGION_OF
from tocsin.models.dialect.members import Batch, Features, Linear, Trees
from tocsin.models.dialect.model import pick
from tocsin.models.dialect.spec import Vote
from tocsin.models.dialect.votes import log_shares
from tocsin.models.ngrams import Ngrams, TfIdf
from tocsin.trainer.dialect.calibration import calibrate
from tocsin.trainer.dialect.choosing import Trial, bayesian_maximum, choose
from tocsin.trainer.dialect.examples import Examples, cleaned, mixed, province_folds
from tocsin.trainer.dialect.learners import fit_ngrams
from tocsin.trainer.dialect.recipe import Learner
from tocsin.trainer.dialect.selftrain import self_train, surest

LABELS = ["DJ", "EG", "JO"]


@pytest.mark.parametrize(
    ("kinds", "kept"),
    [
        ([], [0, 1, 2, 3, 4]),
        (["platforms"], [1, 2, 3, 4]),
        (["shared"], [0, 3, 4]),
        (["repeats"], [0, 1, 2, 3]),
    ],
)
def test_each_kind_of_duplicate_goes_and_so_does_a_dev_text(kinds, kept):
    texts = ["دعاء اليوم http://du3a.org", "صباح الخير", "صباحُ الخير!", "عايز مية", "عايز ميه", "نبي خبزة"]
    examples = Examples.of(texts, ["EG", "EG", "LY", "EG", "EG", "LY"], "invented")
    assert cleaned(examples, kinds, ["@someone نبي خبزة"]).texts.tolist() == [texts[at] for at in kept]


def test_a_province_is_held_out_whole_but_never_a_countrys_only_one(posts):
    examples = posts.examples() + Examples.of(["زول سمح"] * 9, ["SD"] * 9, "invented", ["sd_Khartoum"] * 9)
    folds = province_folds(examples, 3)
    assert len(set(zip(examples.provinces, folds, strict=True))) == 13
    assert set(folds[examples.labels == "SD"]) == {-1}
    assert set(folds[examples.labels == "EG"]) == {0, 1, 2}


def test_the_first_file_to_divide_a_country_decides_its_provinces():
    first = Examples.of(["a"], ["LY"], "first", ["ly_Tripoli"])
    second = Examples.of(
        list("bcde"), ["LY", "LY", "EG", "EG"], "second", ["ly_Tripoli", "ly_West", "eg_Suez", ""]
    )
    assert (first + second).by_province().labels.tolist() == ["ly_Tripoli", "ly_Tripoli", "eg_Suez"]


@pytest.mark.parametrize(("favour_rare", "counts"), [(False, {"e": 30, "l": 6}), (True, {"e": 18, "l": 18})])
def test_mix_joins_the_thirds_of_one_countrys_texts(favour_rare, counts):
    letters = "e" * 30 + "l" * 6
    texts = [f"{letter}A{at} {letter}B{at} {letter}C{at}" for at, letter in enumerate(letters)]
    result = mixed(Examples.of(texts, list(letters), "invented"), favour_rare)
    new = result[np.arange(36, len(result))]
    assert result.texts[:36].tolist() == texts
    assert Counter(new.labels.tolist()) == counts
    for text, label in zip(new.texts, new.labels, strict=True):
        assert [word[:2] for word in text.split()] == [f"{label}{third}" for third in "ABC"]
    assert len(set(new.texts) - set(texts)) > 25


@pytest.mark.parametrize(
    ("labels", "counts"), [(["EG", "LY"], [10, 200]), (["eg_Suez", "ly_Derna"], [100, 100])]
)
def test_pseudo_labels_are_those_above_the_papers_percentiles(labels, counts):
    margins = np.r_[-1000:0, 1:1001] / 200
    pseudo = surest([str(abs(m)) for m in margins], np.stack([0 * margins, margins], 1), labels)
    assert [Counter(pseudo.labels.tolist())[label] for label in labels] == counts
    assert min(map(float, pseudo.texts)) > 4


def test_a_round_keeps_its_better_model_and_the_best_so_far_teaches():
    fitted, teachers, starts, parts = iter([4, 6, 5, 3, 2, 7]), [], [], []

    def scores(model, texts):
        teachers.append(model)
        parts.extend(texts)
        return np.zeros((len(texts), 3))

    def fit(_, start):
        starts.append(start)
        return next(fitted)

    rounds = list(self_train(1, list("abcdefg"), LABELS, parts=3, scores=scores, fit=fit, judge=float))
    assert [(each.model, each.from_first) for each in rounds] == [(6, True), (5, False), (7, True)]
    assert (teachers, starts, sorted(parts)) == ([1, 6, 6], [None, 1] * 3, list("abcdefg"))


@pytest.mark.parametrize(
    ("method", "weights", "winner"),
    [
        ("hard", [1, 1, 1], "DJ"),
        ("hard-majority", [1, 1, 1], "EG"),
        ("soft", [1, 1, 1], "JO"),
        ("manual", [9, 1, 1], "DJ"),
    ],
)
def test_each_vote_settles_a_three_way_tie_its_own_way(method, weights, winner):
    scores = np.log([[[0.5, 0.2, 0.3]], [[0.2, 0.5, 0.3]], [[0.05, 0.05, 0.9]]])
    vote = Vote(
        method=method, labels=LABELS, members=list("abc"), weights=weights, scales=[1] * 3, offsets=[0] * 3
    )
    assert LABELS[log_shares(vote, scores).argmax()] == winner


@pytest.mark.parametrize("method", ["soft", "manual", "bayesian", "stacked"])
def test_the_search_finds_a_vote_better_than_any_member_despite_a_liar(method):
    random = np.random.default_rng(0)
    truth = random.integers(3, size=600)
    scores = {
        name: sign * np.eye(3)[truth] + random.normal(size=(600, 3))
        for name, sign in zip("abc", (1, 1, -3), strict=True)
    }
    trial = Trial(LABELS, scores, truth, np.ones(3))
    vote = choose(trial, method, search=True, manual={}, temper=False)
    assert trial.f1(vote) > 0.05 + max((scores[name].argmax(1) == truth).mean() for name in "ab")


def test_bayesian_optimisation_closes_in_on_the_peak():
    peak = np.array([0.2, 0.7, 0.4])
    assert np.abs(bayesian_maximum(lambda point: -np.square(point - peak).sum(), 3) - peak).max() < 0.1


def test_calibration_undoes_a_votes_overconfidence():
    random = np.random.default_rng(0)
    honest = random.normal(size=(6000, 3)) * 2
    truth = (honest + random.gumbel(size=honest.shape)).argmax(1)
    curves, _ = calibrate(LABELS, [1] * 3, 4 * honest, truth)
    picks = pick(LABELS, [1] * 3, 4 * honest)
    own = [curves[REGION_OF[LABELS[index]]] for index in picks.countries]
    sure = special.expit(
        [c.slope * odds + c.intercept for c, odds in zip(own, picks.country_odds, strict=True)]
    )
    for band in (sure < 0.6, sure >= 0.8):
        assert (picks.countries == truth)[band].mean() == pytest.approx(sure[band].mean(), abs=0.03)


@pytest.mark.parametrize("countries", [["EG", "IQ", "LY", "MA"], ["IQ", "MA"]])
def test_stored_members_score_as_scikit_learn_does(posts, countries):
    every = posts.examples()
    examples = every[np.isin(every.labels, countries)]
    batch, labels = Batch(examples.texts.tolist()), examples.indices(every.names())
    features = Features("folded", TfIdf.fit(Ngrams(chars=(0, 0), raw=True), batch.normalised("folded"), 1))
    matrix = sparse.csr_matrix(batch.rows(features).matrix())
    boosting = GradientBoostingClassifier(
        n_estimators=4, learning_rate=0.1, max_depth=3, min_samples_leaf=5, init="zero", random_state=0
    )
    for kind, member, reference in (
        ("naive-bayes", Linear, MultinomialNB(alpha=0.1)),
        ("boosting", Trees, boosting),
    ):
        arrays = fit_ngrams(
            Learner(kind=kind, balance=False, trees=4), matrix, labels, 4, np.ones(len(labels))
        )
        shares = special.softmax(member(features, arrays).scores(batch), 1)[:, np.unique(labels)]
        assert np.allclose(shares, reference.fit(matrix, labels).predict_proba(matrix), atol=0.03)
