"""The entry point. Each command is a module here, which imports its heavy parts only when it runs."""

import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from ..core.errors import TocsinError

# Each module has a `command`: a function, or a Typer of subcommands.
PANELS = {
    "Use": ("run", "classify", "export"),
    "Services": ("ingest", "worker", "serve", "retrain"),
    "Models": ("train", "evaluate", "experiment", "models"),
    "Upkeep": ("users", "dead-letters", "forget", "backup", "doctor"),
}


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("tocsin"))
        raise typer.Exit


def _tocsin(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Find the people who need help in a flood of crisis posts."""


def build(only: str | None = None) -> typer.Typer:
    """The whole command; or, if `only` names a subcommand, just that one."""
    app = typer.Typer(
        callback=_tocsin,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    panels = {name: panel for panel, names in PANELS.items() for name in names}
    for name in [only] if only in panels else panels:
        command = import_module(f".{name.replace('-', '_')}", __package__).command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panels[name])
        else:
            app.command(name, rich_help_panel=panels[name])(command)
    return app


def main() -> None:
    os.umask(0o077)  # what Tocsin writes holds the addresses of people in danger
    try:
        build(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="tocsin")
    except TocsinError as error:
        print(f"tocsin: {error}", file=sys.stderr)
        sys.exit(1)
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        print(f"tocsin: {error.strerror or error}{place}.", file=sys.stderr)
        # Or Python would try once more to write what standard output has refused.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
