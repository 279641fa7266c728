"""The entry point. Each command is a module here, which imports its heavy parts only when it runs.

This one imports next to nothing until `main` has taken charge of Ctrl-C.
"""

import atexit
import gc
import os
import signal
import sys
from importlib import import_module
from types import FrameType

from ..core.errors import TocsinError

TYPE_CHECKING = False  # `typing` takes longer to import than all of the above
if TYPE_CHECKING:
    import typer

INTERRUPTED = 128 + signal.SIGINT

# Each module has a `command`: a function, or a Typer of subcommands.
PANELS = {
    "Use": ("run", "classify", "export"),
    "Services": ("ingest", "worker", "serve", "retrain"),
    "Models": ("train", "evaluate", "experiment", "models"),
    "Upkeep": ("users", "dead-letters", "forget", "backup", "doctor"),
}


def build(only: str | None = None) -> "typer.Typer":
    """The whole command; or, if `only` names a subcommand, just that one."""
    import typer

    from .version import options

    app = typer.Typer(
        callback=options,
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


def _interrupt(number: int, frame: FrameType | None) -> None:
    # A library that is being imported turns the exception into an error of its own, or prints it and goes on.
    while frame:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            os._exit(INTERRUPTED)
        frame = frame.f_back
    raise KeyboardInterrupt


def main() -> None:
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:  # as for a shell script's background job
        return _run()
    try:
        try:
            signal.signal(signal.SIGINT, _interrupt)
            return _run()
        finally:
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # nothing would catch it while Python shuts down
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


def _run() -> None:
    os.umask(0o077)  # what Tocsin writes holds the addresses of people in danger
    atexit.register(gc.freeze)  # or Python spends half a second on torch's objects as it leaves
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
