"""`tocsin train dialect`, `tocsin evaluate dialect` and `tocsin experiment dialect`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from ..trainer.dialect.evaluate import Table

_LABELS = "Files with a `text`, a `country` and perhaps a `province`, such as NADI's."
_VARIETIES = "A file whose `dialect` column is `msa` for Standard Arabic, such as ArSarcasm's. Repeatable."

Labelled = Annotated[list[Path], typer.Argument(help=_LABELS, show_default=False)]
RecipeName = Annotated[
    str, typer.Option(help="default, ngrams, paper, paper-small, paper-svm, or a TOML file.")
]
Encoder = Annotated[
    str | None,
    typer.Option(help="A BERT's name on the Hugging Face hub, or its folder, in place of the recipe's."),
]
Standard = Annotated[list[Path] | None, typer.Option(help=_VARIETIES)]
Unlabelled = Annotated[list[Path] | None, typer.Option(help="A file of posts to self-train on. Repeatable.")]
Format = Annotated[Literal["table", "jsonl"], typer.Option(help="How to print.")]


def train(
    files: Labelled,
    out: Annotated[Path, typer.Option(help="The bundle folder to write into.")] = Path("bundle"),
    recipe: RecipeName = "default",
    encoder: Encoder = None,
    standard: Standard = None,
    unlabelled: Unlabelled = None,
    dev: Annotated[
        list[Path] | None,
        typer.Option(help="A file kept for evaluation: its texts are left out. Repeatable."),
    ] = None,
) -> None:
    """Train an Arabic dialect model on your own labels."""
    from ..core.settings import load_settings
    from ..trainer.dialect.files import read_countries, read_texts, read_unlabelled, read_varieties

    settings, countries, unseen = load_settings(), read_countries(files), read_texts(dev or [])

    from ..models.encoder.engine import Encoders
    from ..trainer.dialect.build import Data, build
    from ..trainer.dialect.recipe import read_recipe
    from .building import new_part

    chosen = read_recipe(recipe, encoder)
    varieties = read_varieties(standard) if standard else None
    data = Data(countries, varieties, read_unlabelled(unlabelled or [], unseen), unseen)
    with new_part(out, "dialect") as part:
        build(chosen, data, part, Encoders(settings.model), settings.folder("cache") / "dialect")


def evaluate(
    files: Annotated[list[Path] | None, typer.Argument(help=_LABELS, show_default=False)] = None,
    standard: Standard = None,
    bundle: Annotated[Path | None, typer.Option(help="Measure this bundle, and not the serving one.")] = None,
    format: Format = "table",
) -> None:
    """Measure the Arabic dialect model against labelled posts."""
    from ..core.errors import InputError
    from ..core.settings import load_settings
    from ..models import dialect
    from ..models.bundle import open_bundle
    from ..models.encoder.engine import Encoders
    from ..models.promoted import Shelf
    from ..trainer.dialect.evaluate import measure, measure_gate
    from ..trainer.dialect.files import read_countries, read_varieties

    if not files and not standard:
        raise InputError("Give a labelled file to measure on, such as NADI 2020's dev_labeled.tsv.")
    settings = load_settings()
    parts = (open_bundle(bundle) if bundle else Shelf(settings).serving()).parts
    model = dialect.load(parts["dialect"], Encoders(settings.model))
    tables = measure(model, read_countries(files)) if files else []
    _print([*tables, *([measure_gate(model, read_varieties(standard))] if standard else [])], format)


def experiment(
    files: Labelled,
    dev: Annotated[Path, typer.Option(help="The labelled file to choose and score on.", show_default=False)],
    unlabelled: Unlabelled = None,
    recipe: RecipeName = "paper",
    encoder: Encoder = None,
    format: Format = "table",
) -> None:
    """Repeat Gaanoun and Benelallam (2020), Tables 4 to 6. Run it again to resume."""
    from ..core.settings import load_settings
    from ..models.encoder.engine import Encoders
    from ..trainer.dialect.experiment import experiment as tables
    from ..trainer.dialect.files import read_countries, read_unlabelled
    from ..trainer.dialect.recipe import read_recipe
    from .building import show_progress

    settings, chosen = load_settings(), read_recipe(recipe, encoder)
    training, held = read_countries(files), read_countries([dev])
    texts = read_unlabelled(unlabelled or [], held.texts.tolist())
    show_progress()
    cache = settings.folder("cache") / "dialect"
    _print(tables(chosen, training, held, texts, Encoders(settings.model), cache), format)


def _print(tables: "Iterable[Table]", format: str) -> None:
    import json

    from rich.console import Console
    from rich.table import Column, Table

    console = Console(markup=False, highlight=False)
    for table in tables:
        if format == "jsonl":
            for row in table.rows:
                about = {"table": table.title} | ({"note": table.note} if table.note else {})
                typer.echo(json.dumps(dict(zip(table.columns, row, strict=True)) | about, ensure_ascii=False))
            continue
        words = [any(isinstance(row[at], str) for row in table.rows) for at in range(len(table.columns))]
        columns = (
            Column(name, justify="left" if words[at] else "right") for at, name in enumerate(table.columns)
        )
        shown = Table(*columns, box=None)
        for row in table.rows:
            shown.add_row(
                *(
                    "–" if cell is None else f"{cell:.2f}" if type(cell) is float else str(cell)
                    for cell in row
                )
            )
        console.print(table.title, style="bold")
        console.print(shown, *filter(None, [table.note]))
        console.print()
