import csv
import io
import json
from datetime import UTC, datetime
from itertools import count, islice
from zoneinfo import ZoneInfo

import openpyxl
import pytest

from tocsin.core.export import FORMATS
from tocsin.core.incident import Filter
from tocsin.storage.desk import export

ID = "1900000000000000123"
TEXTS = [
    '=HYPERLINK("x") محاصر',
    "  @amal;=1+1\nline two",
    "<r><t>tags</t></r>",
    "-5 degrees",
    "nul\0 \ud800",
]
AT = datetime(2025, 9, 11, 4, 30, tzinfo=UTC)


def written(name):
    rows = [{"id": ID, "text": text, "at": AT, "lon": -6.2} for text in TEXTS]
    return b"".join(FORMATS[name].write(rows, ("id", "text", "at", "lon"), ZoneInfo("Asia/Colombo")))


def test_csv_has_a_bom_disarmed_formulas_and_times_with_their_zone():
    data = written("csv")
    assert data.startswith(b"\xef\xbb\xbf")
    rows = list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))
    assert [row["text"] for row in rows[:4]] == [f"'{TEXTS[0]}", f"'{TEXTS[1]}", TEXTS[2], "'-5 degrees"]
    assert (rows[0]["id"], rows[0]["at"], rows[0]["lon"]) == (ID, "2025-09-11T10:00:00+05:30", "-6.2")


def test_xlsx_has_ids_and_formulas_as_text():
    _, *rows = openpyxl.load_workbook(io.BytesIO(written("xlsx"))).active.iter_rows()
    assert [cell.value for cell in rows[0]] == [ID, TEXTS[0], "2025-09-11T10:00:00+05:30", -6.2]
    assert {cell.data_type for row in rows for cell in row[:2]} == {"s"}
    assert rows[2][1].value.strip() == TEXTS[2]


def test_json_has_the_text_as_it_was_written():
    assert [json.loads(line)["text"] for line in written("jsonl").splitlines()] == TEXTS


@pytest.mark.parametrize("name", ["csv", "jsonl", "geojson"])
def test_writing_begins_before_the_rows_end(name):
    endless = ({"id": str(number)} for number in count())
    assert all(islice(FORMATS[name].write(endless, ("id",), chunk=100), 3))


def test_chunks_leave_out_no_row(desk, send, monkeypatch):
    monkeypatch.setattr(export, "CHUNK", 3)
    monkeypatch.setattr(export, "WINDOW", 7)
    texts = [f"{'help' if n < 9 or n > 30 else 'chatter'} {n}" for n in range(35)]
    send(*texts)
    assert [row["text"] for row in export.rows(desk, Filter())] == texts
    for rows in (export.rows, export.incident_rows):
        assert len({row["id"] for row in rows(desk, Filter(levels=(2,)))}) == 13


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_the_command_exports_urgent_posts_or_all(send, post, tocsin):
    send(post("محاصر هنا", id="007", lat=32.7, lon=22.6), "chatter")
    [row] = map(json.loads, tocsin("export", "--format", "jsonl").stdout.splitlines())
    assert {"lang", "urgency", "needs", "votes", "model"} < row.keys()
    assert (row["id"], row["urgent"], row["level"], row["dialect"]["country"]) == ("007", True, 3, "LY")
    features = json.loads(tocsin("export", "--format", "geojson", "--all").stdout)["features"]
    assert [one["geometry"] for one in features] == [{"type": "Point", "coordinates": [22.6, 32.7]}, None]
    assert "time zone" in tocsin("export", "--zone", "Mars", check=False).stderr
