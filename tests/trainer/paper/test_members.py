import sys
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from tocsin.core.errors import InputError, ModelError, SettingsError
from tocsin.models.urgency.members import load_member
from tocsin.models.urgency.outputs import ABSTAIN
from tocsin.trainer.urgency.paper.member import ClassifierRecipe, train_member
from tocsin.trainer.urgency.recipe import read_recipe

IN_DOMAIN = {"kind": "in-domain", "dimensions": 16, "epochs": 20}


@pytest.fixture
def served(posts, encoders, tmp_path, tmp_path_factory):
    def train(features, unlabelled=posts.unlabelled, examples=posts.training, **fields):
        fields |= {"kind": "classifier", "name": "one", "features": features}
        recipe, cache = msgspec.convert(fields, ClassifierRecipe), tmp_path_factory.getbasetemp() / "cache"
        train_member(recipe, examples, unlabelled, tmp_path / "member", encoders, cache)
        return load_member(tmp_path / "member", encoders)

    return train


def accuracy(member, examples, spell=str):
    votes = member.logits([spell(example.text) for example in examples]) >= 0
    return np.mean(votes == [example.urgent for example in examples])


@pytest.mark.parametrize("classifier", ["svm", "forest", "mlp", "cnn"])
def test_each_classifier_self_trains_and_is_served_from_plain_files(served, posts, tmp_path, classifier):
    member = served(IN_DOMAIN, classifier=classifier, self_training={"size": 120, "rounds": 1})
    assert accuracy(member, posts.test) > 0.9
    assert {path.suffix for path in (tmp_path / "member").iterdir()} == {".json", ".safetensors"}
    texts = [example.text for example in posts.test]
    each = np.array([one.logits(member.features(texts)) for one in member.classifiers])
    assert len(np.unique(each, axis=0)) == 3
    assert ((member.logits(texts) >= 0) == ((each >= 0).sum(0) >= 2)).all()
    assert member.logits(["", "\0\ud800", "ගංවතුර"]).tolist() == [ABSTAIN] * 3
    assert member.logits([]).shape == (0,)


@pytest.mark.parametrize(("folder", "cleaning"), [("tiny_bert", "paper"), ("tiny_xlm", "light")])
def test_an_encoder_of_any_architecture_gives_features(served, posts, request, folder, cleaning):
    features = {"kind": "encoder", "name": request.getfixturevalue(folder), "cleaning": cleaning, "layers": 1}
    member = served(features)
    assert accuracy(member, posts.test) > 0.8
    text = posts.test[0].text
    logits = member.logits([text, "", text * 200])
    assert np.isfinite(logits).all()
    assert logits[0] == pytest.approx(member.logits([text])[0], abs=0.1)


def test_a_folder_without_an_encoder_is_named(served, tmp_path):
    with pytest.raises(ModelError, match="does not hold a whole encoder"):
        served({"kind": "encoder", "name": str(tmp_path)})


def test_vectors_come_from_a_file_beside_the_user(served, posts, tmp_path):
    rows = np.random.default_rng(0).normal(size=(len(posts.words), 30))
    lines = [f"{word} {' '.join(map(str, row))}\n" for word, row in zip(posts.words, rows, strict=True)]
    (tmp_path / "mine.vec").write_text(f"{len(lines)} 30\n" + "".join(lines))
    assert accuracy(served({"kind": "vectors", "path": "mine.vec"}, classifier="svm"), posts.test) > 0.9


@pytest.mark.parametrize("mapping", ["vecmap", "proc-b"])
def test_mapped_vectors_carry_english_labels_to_another_language(served, posts, parallel, mapping):
    features = IN_DOMAIN | {"kind": "cross-lingual", "parallel": [str(parallel)], "mapping": mapping}
    assert accuracy(served(features, classifier="svm"), posts.test, posts.cipher) > 0.9


def test_the_cnn_reads_a_long_post_to_its_end(served):
    member = served(IN_DOMAIN, classifier="cnn")
    chatter = "the teachers watched a funny movie at the school today " * 30
    calm, plea = member.logits(
        [chatter, chatter + "my family are trapped and need rescue near the bridge " * 3]
    )
    assert calm < 0 < plea


def test_a_member_learns_from_and_votes_on_only_the_languages_named(served, posts):
    misleading = [replace(e, levels=(0,) if e.urgent else (2,), lang="fr") for e in posts.training * 2]
    member = served(
        IN_DOMAIN, examples=posts.training + misleading, classifier="svm", trains_on=["en"], votes_on=["en"]
    )
    assert accuracy(member, posts.test) > 0.9
    assert member.logits(["ගංවතුර නිසා අපි ගෙදර හිරවෙලා ඉන්නේ කරුණාකර උදව් කරන්න rescue"]).tolist() == [ABSTAIN]


def test_self_training_with_no_posts_says_what_to_give(served):
    with pytest.raises(InputError, match="--unlabelled"):
        served(IN_DOMAIN, unlabelled=[], self_training={})


def test_without_gensim_the_extra_is_named(served, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    with pytest.raises(SettingsError, match=r"\[paper\]"):
        served({"kind": "in-domain", "dimensions": 3})


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ('classifier = "cnn"\nfeatures = {kind = "encoder", name = "b"}', "cnn reads word vectors"),
        ('features = {kind = "vectors", path = "gone.vec"}', "no file gone.vec"),
        ('features = {kind = "cross-lingual", parallel = ["gone.tsv"]}', "no file gone.tsv"),
        ('features = {kind = "in-domain"}\nvotes_on = ["English"]', "votes_on"),
    ],
)
def test_a_member_that_cannot_work_is_refused_when_the_recipe_is_read(tmp_path, fields, cause):
    (tmp_path / "mine.toml").write_text(f'[[members]]\nkind = "classifier"\nname = "a"\n{fields}')
    with pytest.raises(InputError, match=cause):
        read_recipe("mine.toml")


def test_the_papers_recipe_self_trains_every_member_on_english():
    assert {(m.self_training.size, m.trains_on) for m in read_recipe("kayi").members} == {(16_000, ("en",))}
