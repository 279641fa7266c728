"""`tocsin doctor`"""

from typing import Annotated

import typer

_COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


def command(
    webhook: Annotated[bool, typer.Option("--webhook", help="Also send a test to alerts.webhook.")] = False,
) -> None:
    """Check the settings, broker, database, model and GPU, and say what to do.

    It changes neither the broker nor the database, and exits with 1 if a check fails.
    """
    from ..core.service import start_logging
    from .checkup import examine

    start_logging()
    failed = False
    for part, (verdict, text) in examine(webhook=webhook):
        typer.echo(f"{typer.style(f'{verdict:4}', fg=_COLOURS[verdict])}  {part:8}  {text}")
        failed |= verdict == "FAIL"
    raise typer.Exit(failed)
