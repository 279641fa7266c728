"""`tocsin train`."""

import typer

from . import dialect, urgency

command = typer.Typer(help="Build a model from labelled posts.", no_args_is_help=True)
command.command("urgency")(urgency.train)
command.command("dialect")(dialect.train)
