import numpy as np
import pytest

from tocsin.trainer.unanimous import Rows, SelfTraining, self_train

LABELLED = Rows.labelled(np.arange(20) < 5)


def grow(predict, unlabelled, labelled=LABELLED, **plan):
    """A classifier here is its seed and the size of the set that it was fitted on."""
    return self_train(
        lambda seed, rows: (seed, len(rows)), predict, labelled, unlabelled, SelfTraining(**plan)
    )


def test_only_rows_on_which_all_three_agree_are_added_with_that_label():
    fitted = []

    def fit(seed, rows):
        fitted.append(seed)
        return len(fitted) % 3

    def predict(judge, rows):
        return (rows % 2 == 0) ^ ((rows >= 60) & (judge == 0))

    rows = self_train(fit, predict, LABELLED, 80, SelfTraining(weight=0.5)).rows
    assert sorted(rows.indices) == list(range(60))
    assert (rows.labels[:20] == LABELLED.labels).all()
    assert (rows.labels[20:] == (rows.indices[20:] % 2 == 0)).all()
    assert rows.weights.tolist() == [1] * 20 + [0.5] * 40
    assert len(set(fitted)) == len(fitted) == 6


def test_a_disputed_row_is_asked_about_again_in_the_next_round():
    def predict(classifier, rows):
        seed, size = classifier
        disputed = np.random.default_rng(seed).integers(10**6, size=len(rows))
        return np.where(rows < size + 10, 1, disputed)

    assert len(grow(predict, 50).rows) == 70
    assert len(grow(predict, 50, rounds=2).rows) == 40


@pytest.mark.parametrize(
    ("unlabelled", "size", "reached"), [(500, 100, 100), (30, 100, 50), (0, 100, 20), (500, 10, 20)]
)
def test_the_set_stops_at_its_size_and_the_last_three_are_fitted_on_all_of_it(unlabelled, size, reached):
    trained = grow(lambda _, rows: rows % 2, unlabelled, size=size)
    assert len(set(trained.rows.indices)) == len(trained.rows) == reached
    assert [fitted for _, fitted in trained.classifiers] == [reached] * 3


@pytest.mark.parametrize(("size", "reached"), [(60, 60), (1000, 220)])
def test_the_rare_class_can_keep_its_share(size, reached):
    def predict(_, rows):
        return rows % 20 == 0

    kept = grow(predict, 1000, size=size, keep_share=True).rows
    assert (len(kept), kept.labels.mean()) == (reached, 0.25)
    assert grow(predict, 1000, size=size).rows.labels.mean() < 0.2


def test_a_bootstrap_sample_keeps_the_weight_of_each_class():
    drawn = LABELLED.resampled(1)
    assert len(drawn) < len(LABELLED)
    assert np.bincount(drawn.labels, drawn.weights).tolist() == [15, 5]
