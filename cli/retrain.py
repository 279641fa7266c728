"""`tocsin retrain`"""

from typing import Annotated

import typer


def command(
    once: Annotated[bool, typer.Option("--once", help="Run now, and exit: for cron.")] = False,
) -> None:
    """Learn from the operators' corrections and the traffic, and promote a model that proves better."""
    from ..core.service import start_logging
    from ..core.settings import load_settings
    from ..trainer.service import schedule

    settings = load_settings()
    start_logging()
    if once:
        schedule.run_once(settings)
    else:
        schedule.serve(settings)
