import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from tocsin.models.ngrams import Ngrams, TfIdf

TEXTS = ["water is rising fast", "water water everywhere", "المية دخلت البيت", "ජලය ඉහළ යනවා", "is it rising"]
TFIDF = TfIdf.fit(Ngrams(bits=12), TEXTS)
WEIGHTS = np.random.default_rng(0).normal(size=(TFIDF.width, 3)).astype(np.float32)


@pytest.mark.parametrize(
    ("ngrams", "reference"),
    [
        (Ngrams(chars=(0, 0), bits=20), {"token_pattern": r"\S+", "ngram_range": (1, 2)}),
        (Ngrams(words=(0, 0), chars=(2, 4), bits=20), {"analyzer": "char_wb", "ngram_range": (2, 4)}),
    ],
)
def test_texts_are_as_alike_as_scikit_learn_finds_them(ngrams, reference):
    ours = TfIdf.fit(ngrams, TEXTS, min_texts=1).rows(TEXTS).matrix()
    theirs = TfidfVectorizer(sublinear_tf=True, **reference).fit_transform(TEXTS)
    assert ours.shape == theirs.shape
    assert np.allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-3)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text(st.sampled_from("ab \n\0م😀\ud800"), max_size=12), max_size=5))
def test_a_text_scores_the_same_in_any_batch_and_its_words_add_up_to_its_score(texts):
    rows = TFIDF.rows(texts)
    assert np.allclose(rows.dot(WEIGHTS), rows.matrix() @ WEIGHTS, atol=1e-4)
    shares = TFIDF.contributions(texts, WEIGHTS[:, 0])
    for text, score, share in zip(texts, rows.dot(WEIGHTS[:, 0]), shares, strict=True):
        assert TFIDF.rows([text]).dot(WEIGHTS[:, 0])[0] == pytest.approx(score, abs=1e-4)
        assert len(share) == len(text.split())
        assert share.sum() == pytest.approx(score, abs=1e-4)


def test_the_word_that_carries_the_weight_gets_the_credit():
    tfidf = TfIdf.fit(Ngrams(), TEXTS)
    weights = tfidf.rows(["rising"]).matrix().toarray()[0]
    assert tfidf.contributions(["", "water rising fast"], weights)[1].nonzero()[0].tolist() == [1]


def test_a_large_batch_keeps_its_order():
    assert np.allclose(TFIDF.rows(TEXTS * 500).dot(WEIGHTS)[-5:], TFIDF.rows(TEXTS).dot(WEIGHTS), atol=1e-5)


def test_the_hash_that_stored_models_depend_on_stays_the_same():
    assert TFIDF.rows(["م b"]).columns.tolist() == [657, 1306, 4071, 4840, 5130, 5314, 5380, 5584, 7215]


def test_scoring_imports_neither_scipy_nor_scikit_learn():
    code = (
        "import sys; from tocsin.models.ngrams import *; t = TfIdf.fit(Ngrams(bits=8), ['a b']);"
        "t.rows(['a']).dot(t.idf); assert not {'scipy', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
