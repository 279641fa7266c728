"""The options that `run`, `ingest` and `classify` share, declared once."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal

import typer

Command = Callable[..., None]

SOURCES_HELP = "Files, `-` for standard input, bluesky, mastodon, x, x-search, http or sample."


def _option(name: str, kind: Any, panel: str, text: str, *flags: str, **more: Any) -> inspect.Parameter:
    option = typer.Option(*flags, help=text, rich_help_panel=panel, show_default=False, **more)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if kind is bool else None,
        annotation=Annotated[kind if kind is bool else kind | None, option],
    )


_FORMATS = Literal["csv", "tsv", "xlsx", "json", "jsonl", "lines"]
_COLUMN = "The column or JSON key with the {}: a name, or a number from 1."
READING = (
    _option("input_format", _FORMATS, "Files", "What the file is, where its name and content mislead."),
    _option("encoding", str, "Files", "Such as windows-1256, for a file that is not Unicode."),
    _option("sheet", str, "Files", "Read only this sheet of a workbook."),
    _option("text_column", str, "Files", _COLUMN.format("text")),
    _option("id_column", str, "Files", _COLUMN.format("id")),
)
SOURCES = (
    *READING,
    _option("time_column", str, "Files", _COLUMN.format("time")),
    _option("date_order", Literal["dmy", "mdy", "ymd"], "Files", "How to read a date such as 01/02/2027."),
    _option("timezone", str, "Files", "Such as Asia/Colombo, for times that name no zone. Else UTC."),
    _option("speed", float, "Files", "Replay at this multiple of real time, and not at full speed.", min=0),
    _option("follow", bool, "Files", "Go on reading as the file grows.", "--follow"),
    _option("from_start", bool, "Files", "Do not go on from where the last run stopped.", "--from-start"),
    _option("keyword", list[str], "Live sources", "A word or #tag to watch. Repeatable.", "--keyword", "-k"),
    _option("lang", list[str], "Live sources", "Take only this language, such as ar. Repeatable."),
)


def with_options(shared: tuple[inspect.Parameter, ...]) -> Callable[[Command], Command]:
    """Give a command the `shared` options. It gets them as one `ingest.options.Options`, named `options`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_shared(**given: Any) -> None:
            from ..ingest.options import Options

            options = Options(**{option.name: given.pop(option.name) for option in shared})
            command(**given, options=options)

        signature = inspect.signature(command)
        own = [parameter for parameter in signature.parameters.values() if parameter.name != "options"]
        parameters = [*own, *shared]
        with_shared.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        with_shared.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return with_shared

    return decorate
