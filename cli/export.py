"""`tocsin export`."""

import sys
from enum import StrEnum
from typing import Annotated

import typer


class Format(StrEnum):
    csv = "csv"
    xlsx = "xlsx"
    jsonl = "jsonl"
    geojson = "geojson"


def command(
    format: Annotated[Format, typer.Option(case_sensitive=False, help="What to write.")] = Format.csv,
    everything: Annotated[bool, typer.Option("--all", help="Every assessed post, urgent or not.")] = False,
    incidents: Annotated[
        bool, typer.Option("--incidents", help="A row for each incident, not each post.")
    ] = False,
    search: Annotated[str, typer.Option(help="Only posts with all these words.")] = "",
    since: Annotated[
        str | None, typer.Option(help="Received from this time on, as 2025-09-11T06:00.")
    ] = None,
    until: Annotated[str | None, typer.Option(help="Received before this time.")] = None,
    zone: Annotated[
        str, typer.Option(help="The time zone of times read and written, as Africa/Tripoli.")
    ] = "UTC",
) -> None:
    """Write the urgent posts to standard output."""
    from contextlib import closing
    from datetime import UTC, datetime

    from ..core.errors import InputError
    from ..core.export import FORMATS
    from ..core.incident import URGENT, Filter
    from ..core.settings import load_settings
    from ..core.settings.desk import DeskSettings
    from ..core.zones import zone_named
    from ..storage import queue, sample
    from ..storage.database import open_database, used_table
    from ..storage.desk import export
    from ..storage.desk.desk import Desk
    from ..triage.reader import Reader

    local = zone_named(zone)

    def moment(option: str, spelt: str | None) -> datetime | None:
        if spelt is None:
            return None
        try:
            time = datetime.fromisoformat(spelt)
            return time.replace(tzinfo=time.tzinfo or local).astimezone(UTC)
        except (ValueError, OverflowError):
            raise InputError(f"{option} takes a time such as 2025-09-11 or 2025-09-11T06:00.") from None

    wanted = Filter(
        text=search,
        levels=() if everything else URGENT,
        since=moment("--since", since),
        until=moment("--until", until),
    )
    if format is Format.xlsx and sys.stdout.isatty():
        raise InputError("An xlsx file cannot be shown here. Add `> posts.xlsx` to the command.")
    settings = load_settings()
    if invented := sample.instead(settings):
        typer.echo("There are no real posts here yet, so this is the invented sample.", err=True)
    with closing(open_database(invented or settings)) as database:
        with database.read() as connection:
            if used_table(connection) != "posts":
                typer.echo(
                    f"No posts are in {database}. Check TOCSIN_HOME and TOCSIN_DATABASE_URL.", err=True
                )
            elif waiting := queue.backlog(connection).count:
                typer.echo(f"Posts that wait for a worker may be missing: {waiting:,}.", err=True)
        # Places are stored, so no gazetteer is needed.
        desk = Desk(database, Reader(DeskSettings()), settings.desk)
        rows = (export.incident_rows if incidents else export.rows)(desk, wanted)
        sys.stdout.buffer.writelines(FORMATS[format].write(rows, export.COLUMNS, local))
        sys.stdout.flush()
