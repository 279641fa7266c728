import json
from dataclasses import replace

import pytest
import typer
from typer.testing import CliRunner

from tocsin.cli.urgency_experiment import experiment
from tocsin.core.errors import InputError
from tocsin.models.encoder.spec import EncoderSpec
from tocsin.models.urgency.paper.contextual import Contextual
from tocsin.trainer.urgency.labels import Example
from tocsin.trainer.urgency.paper import networks
from tocsin.trainer.urgency.paper.classifiers import Learner
from tocsin.trainer.urgency.paper.encoded import encoded
from tocsin.trainer.urgency.paper.experiment.corpus import gather
from tocsin.trainer.urgency.paper.recipe import InDomain

SPANISH = "estamos atrapados en la casa y necesitamos ayuda por favor"


def test_training_is_on_english_alone_and_on_no_post_that_measures(posts):
    measured = posts.test[0]
    training = [
        *posts.training,
        Example(text=SPANISH, levels=(3,)),
        replace(measured, text=f"RT @a: {measured.text}"),
    ]
    unlabelled = [*posts.unlabelled[:50], f"{SPANISH} ahora", measured.text.upper(), posts.training[0].text]
    corpus = gather(training, unlabelled, posts.test, ["si"], 1000, 1000)
    assert sorted(corpus.labelled) == sorted(example.text for example in posts.training)
    assert set(corpus.posts) - set(corpus.labelled) <= set(posts.unlabelled)
    assert len(set(corpus.texts)) == len(corpus.texts)
    assert [corpus.texts[row] for row in corpus.layout.rows("en")] == [example.text for example in posts.test]


def test_the_labelled_sample_has_the_papers_share_of_urgent_posts(posts):
    labels = gather(posts.training, posts.unlabelled[:9], posts.test, [], 45, 9).layout.labels
    assert (len(labels), labels.sum()) == (45, 12)


def test_a_pool_with_no_english_is_refused(posts):
    with pytest.raises(InputError, match="No unlabelled post"):
        gather(posts.training, [SPANISH], posts.test, [], 45, 9)


def test_a_text_is_encoded_once(tiny_bert, encoders, tmp_path):
    asked = []

    class Watched(Contextual):
        def __call__(self, cleaned):
            asked.extend(cleaned)
            return super().__call__(cleaned)

    encoder = Watched(EncoderSpec(name=tiny_bert), encoders)
    first = encoded(encoder, ["water", "help", "water"], tmp_path)
    second = encoded(encoder, ["rescue", "help"], tmp_path)
    assert asked == ["water", "help", "rescue"]
    assert (first[1] == second[1]).all()


def test_the_command_prints_every_table_and_a_second_run_fits_nothing(
    posts, parallel, tiny_bert, tmp_path, monkeypatch
):
    monkeypatch.setattr(networks, "_WIDTHS", (32, 16, 8))
    monkeypatch.setattr(networks, "_FILTERS", 8)
    monkeypatch.setattr(
        "tocsin.trainer.urgency.paper.experiment.features.TRAINING", InDomain(dimensions=16, epochs=20)
    )
    dev = posts.test + [
        replace(e, text=posts.cipher(e.text), lang=code) for e in posts.test for code in ("si", "or")
    ]
    for name, examples in (("train", posts.training), ("dev", dev)):
        rows = ({"text": e.text, "urgent": e.urgent, "lang": e.lang} for e in examples)
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "posts.txt").write_text("\n".join(posts.unlabelled))
    arguments = [
        "train.jsonl",
        "--dev",
        "dev.jsonl",
        "--unlabelled",
        "posts.txt",
        f"--parallel=si={parallel}",
    ]
    arguments += [
        "--encoder",
        tiny_bert,
        "--multilingual",
        tiny_bert,
        "--size=100",
        "--sweep=90",
        "--pool=200",
    ]
    arguments += ["--seeds=2", "--self-trained-seeds=1"]
    app = typer.Typer()
    app.command()(experiment)

    printed = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    tables = {
        table.splitlines()[0]: [line[2:-2].split(" | ") for line in table.strip().splitlines()[4:]]
        for table in printed.split("## ")[1:]
    }
    assert [title[:7] for title in tables] == [*(f"Table {n}" for n in range(4, 9)), "Size of", "Cleanin"]
    english, sinhala, _, shares, ensembles, sizes, _ = tables.values()
    assert [row[1] for row in english] == ["–", "RF", "SVM", "MLP", "CNN", "MLP", "CNN", "MLP"]
    assert [row[-1] for row in english[1:3]] == ["2, 1", "1, 1"]
    assert 35 < float(english[0][4].split()[0]) < 65 < float(english[1][4].split()[0])
    assert [row[0] for row in sinhala[1:5:2]] == ["Proc-B en-si", "VecMap en-si"]
    assert [row[2] for row in shares] == ["80", "100", "60", "60", "60"]
    *members, _, together = (float(row[5]) for row in ensembles if row[0] == "English")
    assert together >= max(members)
    assert [row[2] for row in sizes] == ["90", "100", "100"]

    monkeypatch.delattr(Learner, "fit")
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).stdout == printed
