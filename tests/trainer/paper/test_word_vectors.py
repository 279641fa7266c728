import math
import random

import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import save_facebook_model

from tocsin.core.errors import InputError
from tocsin.models.urgency.paper.vectors import WordVectors
from tocsin.trainer.urgency.paper.alignment import seed_dictionary
from tocsin.trainer.urgency.paper.cross_lingual import Parallel, read_parallel, shared_space
from tocsin.trainer.urgency.paper.mapping import proc_b, vecmap
from tocsin.trainer.urgency.paper.word_vectors import read_vectors, weighted

PAIR = WordVectors(["the", "flood"], np.eye(2, dtype=np.float32), np.ones(2, np.float32))


def test_a_rare_word_weighs_more_in_the_average():
    vectors = weighted(PAIR, ["the flood", "the the", "the"])
    rare = 1 + math.log(2)
    expected = np.array([[1 / (1 + rare), rare / (1 + rare)], [0, 0]])
    assert vectors(["the unheard flood", ""]).means() == pytest.approx(expected)


@pytest.mark.parametrize("name", ["a.vec", "a.txt.gz", "a.bin", "a.bin.gz"])
def test_word2vec_files_are_read_in_lower_case(tmp_path, name):
    written = KeyedVectors(2)
    written.add_vectors(["Water", "water", "ජලය", "late"], np.arange(8.0).reshape(4, 2))
    written.save_word2vec_format(str(tmp_path / name), binary=".bin" in name)
    vectors = read_vectors(tmp_path / name, 3)
    assert (vectors.words, vectors.table.tolist()) == (["water", "ජලය"], [[0, 1], [4, 5]])


def test_a_binary_fasttext_model_is_read(tmp_path):
    model = FastText([["need", "water"]] * 5, vector_size=4, bucket=50, workers=1)
    save_facebook_model(model, str(tmp_path / "a.bin"))
    vectors = read_vectors(tmp_path / "a.bin", 10)
    assert vectors.table[vectors.rows["water"]] == pytest.approx(model.wv["water"], abs=1e-3)


@pytest.mark.parametrize("content", [None, b"", b"id,text\n1,hello\n", b"3 2\na 1 2\n", b"1 2\na nan 2\n"])
def test_a_file_that_is_not_vectors_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "a.vec").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.vec"):
        read_vectors(tmp_path / "a.vec", 10)


def test_alignment_finds_translations_in_another_order_among_words_that_have_none():
    choose, parallel = random.Random(0), [("", "alone")]
    for _ in range(400):
        words = choose.sample(range(60), choose.randint(3, 8))
        moved = [words[0], *words[2:], words[1]]
        parallel.append(
            ("the " + " ".join(f"e{word}" for word in words), " ".join(f"o{word}" for word in moved))
        )
    assert seed_dictionary(parallel) == {f"o{word}": f"e{word}" for word in range(60)}


@pytest.mark.parametrize("mapping", [vecmap, proc_b])
def test_words_outside_the_seed_dictionary_land_beside_their_translations(mapping):
    draw = np.random.default_rng(0)
    first = draw.normal(size=(300, 12)).astype(np.float32)
    second = first @ np.linalg.qr(draw.normal(size=(12, 12)))[0] + draw.normal(0, 0.1, first.shape)
    x, z = mapping(first, second[::-1].astype(np.float32), np.array([(row, 299 - row) for row in range(50)]))
    assert np.mean((z[::-1] @ x.T).argmax(1)[50:] == np.arange(50, 300)) > 0.95


def test_parallel_text_is_read_with_either_separator(tmp_path):
    (tmp_path / "a").write_bytes("\ufeffWater!\tජලය\r\n\r\nHelp ||| උදව්\r\n".encode())
    assert read_parallel([tmp_path / "a"]) == Parallel(["water", "help"], ["ජලය", "උදව්"])


def test_a_line_without_a_translation_is_named(tmp_path):
    (tmp_path / "a").write_text("water\teau\nhelp\n")
    with pytest.raises(InputError, match="line 2"):
        read_parallel([tmp_path / "a"])


def test_too_little_parallel_text_is_refused():
    with pytest.raises(InputError, match="gives 0 pairs"):
        shared_space(PAIR, PAIR, Parallel(["water"], ["eau"]), "vecmap")
