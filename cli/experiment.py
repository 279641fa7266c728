"""`tocsin experiment`."""

import typer

from . import dialect, urgency_experiment

command = typer.Typer(help="Repeat a paper's experiments on your data.", no_args_is_help=True)
command.command("urgency")(urgency_experiment.experiment)
command.command("dialect")(dialect.experiment)
