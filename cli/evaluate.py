"""`tocsin evaluate`."""

from typing import Any

import typer
from typer.core import TyperGroup

from . import dialect, urgency


class _UrgencyByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        named = args and args[0] in (*self.commands, *ctx.help_option_names)
        return super().parse_args(ctx, args if named else ["urgency", *args])


command = typer.Typer(
    cls=_UrgencyByDefault, help="Measure a model against labels: urgency, unless you say dialect."
)
command.command("urgency")(urgency.evaluate)
command.command("dialect")(dialect.evaluate)
