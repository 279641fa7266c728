import json
import logging

import pytest
from typer.testing import CliRunner

from tocsin.cli.main import build
from tocsin.core.errors import InputError

SMALL = "ngrams = { bits = 12 }\nmin_texts = 1\n"


@pytest.fixture(autouse=True)
def _logging_as_it_was():
    level = logging.getLogger("tocsin").level
    yield
    logging.getLogger("tocsin").setLevel(level)


def run(command, *arguments):
    result = CliRunner().invoke(
        build(command), [command, "dialect", *map(str, arguments)], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return result.stdout


def test_a_model_is_trained_on_a_users_file_and_measured(posts, tmp_path):
    labels = posts.write(tmp_path / "labels.csv", posts.rows())
    dev = posts.write(tmp_path / "dev.csv", posts.rows(10, seed=1))
    gate = posts.write(
        tmp_path / "gate.csv", [(text, "msa") for text in posts.texts("msa", 50)], ("text", "dialect")
    )
    with pytest.raises(InputError, match="--standard"):
        run("train", labels, "--recipe", "ngrams")
    run("train", labels, "--recipe", "ngrams", "--standard", gate, "--dev", dev, "--out", "mine")
    rows = map(
        json.loads,
        run("evaluate", dev, "--standard", gate, "--bundle", "mine", "--format", "jsonl").splitlines(),
    )
    figures = {row["figure"]: row["%"] for row in rows if "figure" in row}
    assert figures["country macro-F1"] == 100
    assert figures["Standard Arabic is shown as a dialect"] == 0


def test_the_experiment_prints_the_papers_tables_and_resumes(posts, bert, tmp_path, home):
    encoder = 'kind = "encoder"\ntuning = { rank = 0, epochs = 1, batch = 80, rate = 1e-2 }\n'
    (tmp_path / "small.toml").write_text(
        f'parts = 1\n[[baselines]]\nname = "bayes"\nkind = "naive-bayes"\n{SMALL}'
        f'[[country.members]]\nname = "bert"\nself_train = true\n{encoder}'
        f'[[country.members]]\nname = "mix"\nmix = "plain"\n{encoder}'
        f'[[province.members]]\nname = "svm"\nkind = "svm"\nself_train = true\n{SMALL}'
    )
    arguments = [
        posts.write(tmp_path / "labels.csv", posts.rows(30)),
        "--recipe",
        "small.toml",
        "--encoder",
        bert,
    ]
    arguments += ["--dev", posts.write(tmp_path / "dev.csv", posts.rows(10, seed=1))]
    with pytest.raises(InputError, match="--unlabelled"):
        run("experiment", *arguments)
    arguments += ["--unlabelled", posts.write(tmp_path / "more.csv", posts.rows(20, seed=2))]
    printed = run("experiment", *arguments)
    for expected in (
        "Table 4",
        "8.58",
        "bert, round 1",
        "mix",
        "Table 5",
        "24.32",
        "Table 6",
        "1.67",
        "svm, round 1",
    ):
        assert expected in printed

    def written():
        return {path: path.stat().st_mtime_ns for path in home.rglob("*.safetensors")}

    before = written()
    assert run("experiment", *arguments) == printed
    assert written() == before
