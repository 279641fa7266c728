"""`tocsin ingest` and `tocsin classify`, as a user runs them."""

import csv
import io
import json
import re
import signal
import subprocess
from pathlib import Path

import httpx
import pytest
from fakes import TOCSIN
from servers import wait_for
from source_servers import TOKEN
from sqlalchemy import select

from tocsin.storage.schema import posts


def stored(database):
    with database.read() as connection:
        return sorted(connection.scalars(select(posts.c.text)))


def test_ingest_stores_a_file_once_however_often_it_is_given(tocsin, database):
    Path("a.csv").write_text("id,text\n1,help\n2\n3,\n")
    Path("b.csv").write_text("id,text\n1,trapped\0\n")
    first = tocsin("ingest", "a.csv", "b.csv")
    again = tocsin("ingest", "-", input=Path("a.csv").read_text())
    assert stored(database) == ["", "help", "trapped\ufffd"]
    assert "a.csv: line 3 is left out" in first.stderr and "1 left out" in again.stderr and not first.stdout


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_one_file_that_fails_does_not_stop_the_others_but_fails_the_command(tocsin, database):
    Path("a.xls").write_bytes(b"\xd0\xcf\x11\xe0")
    Path("b.txt").write_text("help\n")
    done = tocsin("ingest", "a.xls", "b.txt", check=False)
    assert (done.returncode, stored(database)) == (1, ["help"]) and "a.xls: It is an old" in done.stderr


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_the_endpoint_takes_a_post_and_stops_cleanly(spawn, database):
    process = spawn("ingest", "http", TOCSIN_SOURCES__HTTP__TOKEN=TOKEN, TOCSIN_SOURCES__HTTP__PORT=0)
    url = wait_for(lambda: re.search(r"http://\S+/posts", process.log.read_text()))[0]
    assert httpx.post(url, params={"token": TOKEN}, data={"text": "trapped"}, timeout=60).status_code == 200
    assert stored(database) == ["trapped"]
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 0 and not re.search(f"{TOKEN}|trapped", process.log.read_text())


def test_classify_gives_one_row_for_each_in_order(tocsin):
    lines = ['{"id": 1900000000000000123, "text": "trapped", "lang": "in"}', '{"text": ""}', "oops"]
    Path("a.jsonl").write_text(
        "\n".join([*lines, '{"text": "trapped"}', '{"text": "=1\\u0000\\ud83d"}', '{"id": "a7"}'])
    )
    done = tocsin("classify", "a.jsonl")
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(row["id"], row["text"], row["urgent"]) for row in rows] == [
        ("1900000000000000123", "trapped", True),
        ("2", "", False),
        ("3", "", None),
        ("4", "trapped", True),
        ("5", "=1\0\ud83d", False),
        ("a7", "", None),
    ]
    assert (rows[0]["lang"], rows[3]["lang"]) == ("id", "en") and "line 3" in done.stderr
    table = tocsin("classify", "a.jsonl", "--format", "csv").stdout.removeprefix("\ufeff")
    assert [row["level"] for row in csv.DictReader(io.StringIO(table))] == ["3", "0", "", "3", "0", ""]


def test_the_table_disarms_what_a_terminal_would_obey(tocsin):
    row = json.dumps({"id": "\x1b[2J", "text": "[red]help\x1b]0;title\x07\r\n\u202eup\x9b"})
    _, line = tocsin("classify", "-", "--format", "table", input=row).stdout.splitlines()
    assert "URGENT" in line and "[red]help" in line and not re.search("[\x1b\x07\u202e\x9b]", line)


def test_classify_answers_each_line_of_a_slow_pipe():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*TOCSIN, "classify", "-"], **pipes) as process:
        for text in ("Help, we are trapped", "nice day"):
            print(text, file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["text"] == text
    assert process.returncode == 0
