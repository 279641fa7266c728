"""The rows of any file that Tocsin reads."""

import re
import tempfile
from collections.abc import Generator, Iterator
from pathlib import Path

from ...core.errors import InputError
from ..options import Options
from .columns import TEXT
from .content import Content, decoded, peek
from .delimited import delimited_rows, plain_rows
from .documents import json_rows
from .row import Row

_SUFFIXES = {".csv": "csv", ".tsv": "tsv", ".tab": "tsv"} | dict.fromkeys(
    (".json", ".jsonl", ".ndjson", ".geojson"), "json"
)
_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as .xlsx or CSV",
    b"%PDF-": "a PDF file",
    b"PAR1\x15": "a Parquet file. Save it as CSV or JSON Lines",
    b"BZh91AY": "compressed with bzip2. Unpack it first",
    b"\xfd7zXZ": "compressed with xz. Unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it first",
}
_JSON = re.compile(r'\s*(\{\s*("|\}|$)|\[\s*(\{|\[\s*[\[{"]|\]\s*$|"[^"\n]*"\s*[,\]]|$))')
_CONTROLS = re.compile("[\0-\x08]")
_MAX_WORKBOOK = 500_000_000
_ENCODING = "Save the file as UTF-8, or name its encoding, as in --encoding windows-1252"


def read_rows(path: str | Path, options: Options | None = None) -> Iterator[Row]:
    """Every row of a file, or of standard input for `-`, in order and in constant memory.

    Empty rows are passed over. A bad row comes with its `fault`, and the rest go on. A file that
    cannot be read at all, or no further, raises `InputError`.
    """
    try:
        content = Content(str(path))
        with content.file:
            yield from content_rows(content, str(path), options or Options())
    except InputError as error:
        raise InputError(f"{file_name(str(path))}: {error}") from None


def file_name(path: str) -> str:
    return "standard input" if path == "-" else path


def content_rows(content: Content, path: str, options: Options) -> Generator[Row, None, None]:
    magic, chunks = peek(content.chunks(), b"", bool)
    for mark, what in _UNREAD.items():
        if magic.startswith(mark):
            raise InputError(f"It is {what}.")
    if magic.startswith(b"PK\x03\x04") or options.input_format == "xlsx":
        if options.follow:
            raise InputError("A workbook does not grow at its end, so --follow cannot be used with it.")
        yield from _workbook_rows(chunks, options)
        return
    start, texts = peek(decoded(chunks, options.encoding), "", _has_a_line)
    sample = start[:4096]
    if len(_CONTROLS.findall(sample)) > max(8, len(sample) // 50) and "\0" in sample.replace("\0\0", ""):
        raise InputError("It is not text. If it is UTF-16 with no byte-order mark, add --encoding utf-16le.")
    form = options.input_format or _SUFFIXES.get(Path(path.lower().removesuffix(".gz")).suffix)
    if form == "lines":
        rows = plain_rows(texts)
    elif form in ("json", "jsonl") or (not options.input_format and _is_json(start, form)):
        rows = json_rows(texts, options)
    else:
        rows = delimited_rows(start, texts, options, is_table=form is not None)
    names = (options.text_column,) if options.text_column else TEXT
    for row in rows:
        for value in row.fields.values():
            if type(value) is str and "\ufffd" in value:
                yield _garbled(row, str(row.get(names) or value))
                break
        else:
            yield row


def _is_json(start: str, form: str | None) -> bool:
    """Most lines tell, if the first is a fragment, as after `tail -c`."""
    return bool(_JSON.match(start)) or (not form and start.count('\n{"') * 2 > start.count("\n"))


def _has_a_line(text: str) -> bool:
    text = text.lstrip()
    return text.count("\n") + text.count("\r") > (2 if text.lower().startswith("sep=") else 0)


def _workbook_rows(chunks: Iterator[bytes], options: Options) -> Iterator[Row]:
    from .workbooks import workbook_rows

    # A zip file is read from its end, which a pipe or a gzip file does not allow.
    with tempfile.TemporaryFile() as copy:
        for chunk in chunks:
            copy.write(chunk)
            if copy.tell() > _MAX_WORKBOOK:
                raise InputError(f"It is a workbook of more than {_MAX_WORKBOOK // 10**6} MB.")
        yield from workbook_rows(copy, options)


def _garbled(row: Row, text: str) -> Row:
    """A plea is kept for as long as one letter or digit of it can be read."""
    if "\ufffd" in text and not any(map(str.isalnum, text)):
        return Row(row.line, {}, f"none of its text is legible. {_ENCODING}", place=row.place)
    row.flaw = f"some of its characters are illegible, and are shown as \ufffd. {_ENCODING}"
    return row
