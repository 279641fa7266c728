"""Absurd input is refused by a process that may use little memory and little time."""

import gzip
import json
import subprocess
import sys
import zipfile

import openpyxl
import pytest

READER = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (300 << 20, 300 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
sys.modules["numpy"] = None  # openpyxl would load it, and its buffers alone can pass the cap
from tocsin.core.errors import InputError
from tocsin.ingest.files.rows import read_rows
count, notes = 0, set()
try:
    for row in read_rows(sys.argv[1]):
        count += not row.fault
        notes.add(row.fault and f"{row.where}: {row.fault}")
except InputError as error:
    notes.add(str(error))
print(json.dumps([count, " ".join(filter(None, notes))]))
"""
HUGE = "a" * 30_000_000


def read(path, content=None):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    done = subprocess.run([sys.executable, "-c", READER, path], capture_output=True, text=True, timeout=240)
    path.unlink()
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("a.txt", "one\ntwo\n%s\nthree\n"),
        ("a.csv", 'id,text\n1,one\n2,"%s"\n3,two\n4,three\n'),
        ("a.jsonl", '{"text": "one"}\n{"text": "two"}\n{"text": "%s"}\n{"text": "three"}\n'),
    ],
)
def test_a_30_mb_record_is_refused_and_the_rest_go_on(tmp_path, name, shape):
    assert read(tmp_path / name, shape % HUGE) == [3, "line 3: it is longer than 8,000,000 characters"]


def test_a_30_mb_first_record_is_refused_and_the_rest_go_on(tmp_path):
    assert read(tmp_path / "a", f'{{"text": "{HUGE}"}}\n{{"text": "one"}}')[0] == 1


def test_an_array_far_larger_than_a_record_is_read_even_inside_an_object(tmp_path):
    posts = json.dumps({"count": 1, "posts": [{"text": "a" * 1000}] * 20_000, "next": None})
    assert read(tmp_path / "a.json", posts) == [20_000, ""]


@pytest.mark.parametrize("filling", [b"\0", b"\n", b"a\n"])
def test_a_gzip_bomb_is_refused(tmp_path, filling):
    count, notes = read(tmp_path / "a.gz", gzip.compress(filling * 10_000_000) * 200)
    assert count == 0 and "400 times its size" in notes


def test_a_gzip_bomb_of_many_small_parts_is_refused(tmp_path):
    assert "400 times its size" in read(tmp_path / "a.gz", gzip.compress(b"\n" * 500_000) * 5000)[1]


def rewritten(path, change):
    book = openpyxl.Workbook()
    book.active.append(["text"])
    book.save(plain := path.with_name("plain.xlsx"))
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name.endswith("sheet1.xml") else old.read(name))
    return path


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda xml: xml.replace(b"</sheetData>", b"<row/>" * 5_000_000 + b"</sheetData>"), "times its size"),
        (
            lambda xml: xml.replace(b"</sheetData>", b'<row r="4000000000"/></sheetData>'),
            "more than 1,048,576 rows",
        ),
        (
            lambda xml: (
                f'<!DOCTYPE w [<!ENTITY e0 "ha">{LAUGHS}]>'.encode() + xml.replace(b"</row>", b"&e10;</row>")
            ),
            "damaged",
        ),
    ],
    ids=["swollen", "far-row", "entities"],
)
def test_a_workbook_bomb_is_refused(tmp_path, change, words):
    assert words in read(rewritten(tmp_path / "a.xlsx", change))[1]


@pytest.mark.parametrize(
    ("name", "start", "repeated", "words"),
    [
        ("a.json", "", "[", "nested too deeply"),
        ("a.jsonl", "", '{"a":', "nested too deeply"),
        ("a.csv", "id,text", ",a", "more than 16,384 columns"),
        ("a.csv", "id,text\n", 'a","b\n', "quotes do not pair up"),
    ],
)
def test_an_absurd_shape_is_refused(tmp_path, name, start, repeated, words):
    assert words in read(tmp_path / name, start + repeated * 1_000_000)[1]
