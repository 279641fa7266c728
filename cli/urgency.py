"""`tocsin train urgency` and `tocsin evaluate urgency`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from .source_options import READING, with_options

if TYPE_CHECKING:
    from ..ingest.options import Options
    from ..trainer.urgency.evaluate import Result

_LABELS = "Files with a `text`, and a `level` of 0 to 3 or an `urgent` of yes or no."
LabelColumn = Annotated[
    str | None, typer.Option(help="The column with the labels: a name, or a number from 1.")
]


@with_options(READING)
def train(
    files: Annotated[list[Path], typer.Argument(help=_LABELS, show_default=False)],
    options: "Options",
    out: Annotated[Path, typer.Option(help="The bundle folder to write into.")] = Path("bundle"),
    recipe: Annotated[str, typer.Option(help="default, frozen, kayi, shipped, or a TOML file.")] = "default",
    unlabelled: Annotated[
        list[Path] | None, typer.Option(help="A file of unlabelled posts to learn from. Repeatable.")
    ] = None,
    label_column: LabelColumn = None,
) -> None:
    """Train an urgency model on your own labels."""
    from ..core.settings import load_settings
    from ..trainer.urgency.folds import check_enough
    from ..trainer.urgency.labels import read_examples, read_texts
    from .building import new_part

    settings = load_settings()
    posts = read_texts(unlabelled or [])
    by_id = dict(posts)  # for rows that have a label and an id, but no text
    examples = [example for file in files for example in read_examples(file, options, label_column, by_id)]
    check_enough(examples)  # before the slow imports

    from ..models.encoder.engine import Encoders
    from ..trainer.urgency.build import build
    from ..trainer.urgency.recipe import read_recipe

    chosen, texts = read_recipe(recipe), [text for _, text in posts]
    with new_part(out, "urgency") as part:
        build(chosen, examples, texts, part, Encoders(settings.model), settings.folder("cache"))


@with_options(READING)
def evaluate(
    options: "Options",
    files: Annotated[
        list[Path] | None,
        typer.Argument(help=f"{_LABELS} With none, the written examples kept from training."),
    ] = None,
    bundle: Annotated[Path | None, typer.Option(help="Measure this bundle, and not the serving one.")] = None,
    texts: Annotated[
        list[Path] | None,
        typer.Option(help="A file, or HumAID's folder, with the texts of rows that have only ids."),
    ] = None,
    event: Annotated[list[str] | None, typer.Option(help="Only the rows of this event. Repeatable.")] = None,
    traffic: Annotated[
        Path | None, typer.Option(help="An unlabelled file, to see what share is flagged.")
    ] = None,
    label_column: LabelColumn = None,
    format: Annotated[Literal["table", "jsonl"], typer.Option(help="How to print.")] = "table",
) -> None:
    """Measure the urgency model: figures in per cent, with 95% bootstrap intervals."""
    from ..core.settings import load_settings
    from ..models import load
    from ..trainer.urgency import evaluate as measuring

    settings = load_settings()
    if bundle:
        settings = settings.model_copy(update={"model": settings.model.model_copy(update={"bundle": bundle})})
    sets = measuring.labelled_sets(files or [], options, label_column, texts or [], event or [])
    model = load(settings)
    results = [
        measuring.measure(model, *named) for named in (sets if files or traffic else measuring.written_sets())
    ]
    if traffic:
        results.append(measuring.measure_traffic(model, traffic, options))
    if format == "table":
        _print_tables(results)
    else:
        import msgspec

        typer.echo(msgspec.json.Encoder().encode_lines(results), nl=False)


def _print_tables(results: "list[Result]") -> None:
    from rich.console import Console
    from rich.table import Table

    console = Console(markup=False)
    across = max(1, (console.width - 28) // 22)
    for first in range(0, len(results), across):
        some = results[first : first + across]
        table = Table("", *(result.name for result in some), box=None)
        table.add_row(
            "rows (urgent)", *(f"{r.rows:,}" + (f" ({r.urgent:,})" if r.urgent else "") for r in some)
        )
        for name in some[0].figures:
            table.add_row(name, *(str(result.figures.get(name, "")) for result in some))
        console.print(table, "")
