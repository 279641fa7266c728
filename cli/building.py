"""Where `tocsin train` writes."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ..core.errors import InputError
from ..models.bundle import MANIFEST


def show_progress() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("tocsin").setLevel(logging.INFO)


@contextmanager
def new_part(bundle: Path, name: str) -> Iterator[Path]:
    """An empty folder, which takes the place of the bundle's part only once it is whole."""
    part = bundle / name
    if part.exists() and not (part / MANIFEST).is_file():
        raise InputError(f"{part} is there already, and is not a model. Choose another folder with --out.")
    try:
        bundle.mkdir(parents=True, exist_ok=True)
        scratch = TemporaryDirectory(dir=bundle, prefix=".building-")
    except OSError as error:
        raise InputError(f"Cannot write into {bundle}: {error.strerror}.") from None
    show_progress()
    with scratch:
        new = Path(scratch.name, name)
        new.mkdir()
        yield new
        if part.exists():
            part.rename(Path(scratch.name, "old"))
        new.rename(part)
    print(f"Wrote {part}. To serve it, set TOCSIN_MODEL__BUNDLE={bundle.absolute()}", file=sys.stderr)
