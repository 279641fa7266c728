"""`tocsin experiment urgency`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import InputError
from .source_options import READING, with_options

if TYPE_CHECKING:
    from ..ingest.options import Options

_ENGLISH = ["FacebookAI/roberta-base", "google-bert/bert-base-uncased"]
_MULTILINGUAL = ["sentence-transformers/LaBSE", "FacebookAI/xlm-roberta-base"]
_SWEEP = [3_000, 10_000, 20_000]


def _by_language(values: list[str] | None, option: str) -> dict[str, list[Path]]:
    paths: dict[str, list[Path]] = {}
    for value in values or []:
        code, _, name = value.partition("=")
        if not (code.isalpha() and name):
            raise InputError(f"{option} takes a language and a file, such as si=sinhala.txt; not {value}.")
        if not (path := Path(name).expanduser()).is_file():
            raise InputError(f"{option}: there is no file {name}.")
        paths.setdefault(code.lower(), []).append(path)
    return paths


@with_options(READING)
def experiment(
    files: Annotated[list[Path], typer.Argument(help="Labelled posts. Only the English ones are used.")],
    options: "Options",
    dev: Annotated[
        list[Path], typer.Option(help="Labelled posts to measure on: English, Sinhala, Odia. Repeatable.")
    ],
    unlabelled: Annotated[list[Path], typer.Option(help="Posts to self-train on. Repeatable.")],
    encoder: Annotated[
        list[str], typer.Option(help="An English encoder. The first gives the pseudo-labels. Repeatable.")
    ] = _ENGLISH,
    multilingual: Annotated[
        list[str], typer.Option(help="An encoder for the zero-shot tables. Repeatable.")
    ] = _MULTILINGUAL,
    parallel: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LANG=FILE", help="English, a tab and its translation on each line. Repeatable."
        ),
    ] = None,
    vectors: Annotated[
        list[str] | None,
        typer.Option(metavar="LANG=FILE", help="Published word vectors, in place of small trained ones."),
    ] = None,
    labelled: Annotated[int, typer.Option(min=1, help="How many labelled posts to train on.")] = 1919,
    pool: Annotated[int, typer.Option(min=1, help="How many unlabelled posts to draw on.")] = 18_500,
    size: Annotated[int, typer.Option(min=1, help="The size of the self-trained set.")] = 16_000,
    sweep: Annotated[
        list[int], typer.Option(min=1, help="Another size to compare it with. Repeatable.")
    ] = _SWEEP,
    seeds: Annotated[int, typer.Option(min=1, help="Runs of each classifier on the labels alone.")] = 30,
    self_trained_seeds: Annotated[
        int, typer.Option(min=1, help="Runs of each of the others, which fit three classifiers or more.")
    ] = 5,
    jobs: Annotated[int, typer.Option(min=1, help="Runs at a time, each in a process of its own.")] = 1,
    label_column: Annotated[str | None, typer.Option(help="The column with the labels.")] = None,
) -> None:
    """Print Tables 4 to 8 of Kayi et al. (2020) for your data. A run that is stopped goes on from there."""
    from ..core.settings import load_settings
    from ..trainer.urgency.labels import read_examples, read_texts
    from .building import show_progress

    settings = load_settings()
    texts = _by_language(parallel, "--parallel")
    published = {code: paths[-1] for code, paths in _by_language(vectors, "--vectors").items()}
    if unpaired := sorted(set(published) - {"en", *texts}):
        raise InputError(f"Vectors for {unpaired[0]} are of use only with --parallel {unpaired[0]}=FILE.")
    training, measuring = (
        [example for path in paths for example in read_examples(path, options, label_column)]
        for paths in (files, dev)
    )
    posts = [text for _, text in read_texts(unlabelled)]

    from ..models.encoder.engine import Encoders
    from ..trainer.unanimous import SelfTraining
    from ..trainer.urgency.paper.experiment.corpus import gather
    from ..trainer.urgency.paper.experiment.features import Resources, featurise
    from ..trainer.urgency.paper.experiment.tables import Tables
    from ..trainer.urgency.paper.experiment.trials import Bench, Trial

    show_progress()
    encoders, cache = Encoders(settings.model), settings.folder("cache")
    corpus = gather(training, posts, measuring, ["si", "or", *texts], labelled, pool)
    resources = Resources(encoder, multilingual, texts, published)
    teacher = Trial(encoder[0], "mlp", SelfTraining(size=size))
    bench = Bench(corpus.layout, featurise(corpus, resources, encoders, cache), teacher, cache)
    tables = Tables(bench, resources, sorted({size, *sweep}), seeds, self_trained_seeds)
    bench.run(tables.trials(), encoders.hardware.device, jobs)
    typer.echo("\n".join(tables), nl=False)
