"""`tocsin classify`: assess a file, and store nothing."""

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from .source_options import READING, with_options

if TYPE_CHECKING:
    from ..core.assessment import Assessor
    from ..core.post import Post

Rows = list[dict[str, Any]]

_BATCH = 2048


@with_options(READING)
def command(
    file: Annotated[str, typer.Argument(help="A file of posts, or `-` for standard input.")],
    format: Annotated[
        Literal["table", "jsonl", "csv"] | None,
        typer.Option("--format", "-f", help="Unset, a table on a terminal and jsonl elsewhere."),
    ] = None,
    *,
    options: Any,
) -> None:
    """Assess each post of a file: one row out for each row in, in order."""
    import logging
    import signal
    from itertools import chain

    from ..core.export import ASSESSED, FORMATS
    from ..core.settings import load_settings
    from ..ingest.files.batches import read_posts

    logging.basicConfig(format="tocsin: %(message)s")
    settings = load_settings()
    batches = read_posts(file, options, _BATCH)
    if file != "-":
        batches = chain([next(batches, [])], batches)  # a file that is refused should not wait for the model

    from .. import models

    assessor = models.load(settings)
    if hasattr(signal, "SIGPIPE"):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # as any filter does, end quietly before `head`
    assessed = (_assess(batch, assessor) for batch in batches)
    format = format or ("table" if sys.stdout.isatty() else "jsonl")
    if format == "table":
        from .table import print_table

        print_table(assessed)
    else:
        sys.stdout.buffer.writelines(FORMATS[format].write(_flushed(assessed), ASSESSED, chunk=1))
        sys.stdout.buffer.flush()


def _assess(batch: list[tuple["Post", str | None]], assessor: "Assessor") -> Rows:
    """A row that could not be read keeps its place, with no verdict: it is not known to be harmless."""
    from ..core.assessment import Assessment
    from ..core.record import storable

    texts = [storable(post.text) for post, error in batch if not error]
    assessments = iter(assessor.assess(texts) if texts else ())
    unread = dict.fromkeys(name for name in Assessment.__struct_fields__ if name != "features")
    rows = []
    for post, error in batch:
        row = {"id": post.id, "text": post.text} | (
            unread | {"error": error} if error else next(assessments).row()
        )
        rows.append(row | {"lang": post.lang} if post.lang else row)
    return rows


def _flushed(batches: Iterable[Rows]) -> Iterator[dict[str, Any]]:
    for batch in batches:
        yield from batch
        sys.stdout.buffer.flush()
