"""Times and coordinates, and properties that hold for any input."""

import csv
import io
import json
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tocsin.core import record
from tocsin.core.errors import InputError
from tocsin.ingest.files.content import lines
from tocsin.ingest.files.documents import json_rows
from tocsin.ingest.files.posts import Posts
from tocsin.ingest.files.rows import read_rows
from tocsin.ingest.files.values import degrees
from tocsin.ingest.languages import language
from tocsin.ingest.mastodon import plain_text
from tocsin.ingest.options import Options
from tocsin.ingest.submissions import read_submission
from tocsin.ingest.times import Times

MOMENT = datetime(2027, 1, 25, 15, 4, tzinfo=UTC)


@pytest.mark.parametrize(
    "written",
    [
        *("2027-01-25T20:34:00+05:30", "2027-01-25 15:04", "2027-01-25 15:04:00 UTC", "2027/01/25 15:04"),
        *(
            "25/01/2027 15:04",
            "1/25/27 3:04 PM",
            "25.01.2027, 15:04",
            "٢٥/٠١/٢٠٢٧ ١٥:٠٤",
            "25-Jan-2027 15:04",
        ),
        *("Mon Jan 25 15:04:00 +0000 2027", "Mon, 25 Jan 2027 10:04:00 -0500", "January 25, 2027 at 3:04pm"),
        *("Mon Jan 25 2027 18:04:00 GMT+0300 (East Africa Time)", "2027/01/25 6:04:00 PM GMT+3"),
        *("1800889440", "1800889440000", "1800889440000000", "46412.627777778", "20270125150400"),
        *("20270125T150400Z", "25-Jan-27 15:04"),
    ],
)
def test_each_spelling_of_a_time_is_the_same_moment(written):
    assert Times().read(written) == MOMENT


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("01/02/2027", "--date-order"),
        ("01.02.27 10:00", "--date-order"),
        ("2027-01-25 15:04 IST", "zone IST"),
        ("25 January", "no year"),
        ("15:04", "no year"),
        ("January 2027", "not a whole date"),
        ("1.8E+12", "lost its digits"),
        ("31/02/2027", "not a date"),
        ("0", "not between"),
    ],
)
def test_a_time_that_is_unclear_is_never_guessed(written, words):
    with pytest.raises(ValueError, match=words):
        Times().read(written)


def test_the_order_and_zone_can_be_told():
    assert Times("dmy", "Asia/Colombo").read("01/02/2027 05:30") == datetime(2027, 2, 1, tzinfo=UTC)
    assert Times("mdy").read("01/02/2027") == datetime(2027, 1, 2, tzinfo=UTC)


@pytest.mark.parametrize(
    "written", ["-6.5", "-6,5", "\u22126.5", "6.5 S", "S6.5°", "6°30'S", "6° 30' 0\" s", "-٦.٥"]
)
def test_each_spelling_of_a_latitude(written):
    assert degrees(written, 90) == -6.5


def test_a_sources_language_code_is_made_plain():
    codes = ["en-US", "pt_BR", "IN", "iw", "ckb", "und", "qme", "zxx", "English", None]
    assert list(map(language, codes)) == ["en", "pt", "id", "he", "ckb", None, None, None, None, None]


def pieces(text, cuts):
    edges = [0, *sorted(cut % (len(text) + 1) for cut in cuts), len(text)]
    return [text[start:end] for start, end in pairwise(edges) if start < end]


CUTS = st.lists(st.integers(0, 1000), max_size=20)
TEXT = st.text(st.sampled_from('ab ,;\t"\n\r\\{}[]م😀\u2028'), max_size=30) | st.text(
    st.characters(codec="utf-8", min_codepoint=9)
)
NAMES = """
id id_str text data includes users tweets media meta user delete status retweeted_status referenced_tweets
type edit_history_tweet_ids attachments media_keys geo coordinates lat lon time url lang author from
"""
KEYS = st.sampled_from(NAMES.split())
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | TEXT
    | st.sampled_from(["retweeted", "Point", "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=6),
    max_leaves=15,
)
SCRAPS = b'id|text|time|lat|,|;|\t|"|\n|\r|sep=|{|}|[|]|:|1| |\xff\xfe|\0'.split(b"|")
BYTES = st.lists(st.sampled_from(SCRAPS) | st.binary(max_size=3), max_size=40).map(b"".join)


@given(TEXT, CUTS)
def test_lines_are_the_same_however_the_text_arrives(text, cuts):
    assert list(lines(pieces(text, cuts))) == io.StringIO(text, newline="").readlines()


@given(st.lists(TEXT), st.sampled_from([None, 2]), st.booleans(), CUTS)
def test_json_gives_back_its_texts_however_it_arrives(texts, indent, as_array, cuts):
    items = [{"text": text} for text in texts]
    written = (
        json.dumps(items, indent=indent)
        if as_array
        else "\n".join(json.dumps(i, indent=indent) for i in items)
    )
    assert [row.fields for row in json_rows(pieces(written, cuts), Options())] == items


@given(st.lists(TEXT), st.sampled_from(",;\t"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_a_table_gives_back_its_texts(tmp_path, texts, separator, encoding):
    with (tmp_path / "a.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows(
            [("id", "text", "n"), *((n, t, n) for n, t in enumerate(texts))]
        )
    assert [row.fields["text"] for row in read_rows(tmp_path / "a.csv")] == texts


@given(BYTES | JSON.map(lambda value: json.dumps(value).encode()), st.sampled_from(["a", "a.csv", "a.json"]))
def test_any_file_gives_storable_posts_or_a_clear_error(tmp_path, content, name):
    (tmp_path / name).write_bytes(content)
    posts = Posts(Options(), Times())
    with suppress(InputError):
        for row in read_rows(tmp_path / name):
            with suppress(InputError):
                assert not record.unpack(record.encode(posts.message(row, "1")))[1]


@given(
    BYTES | JSON.map(lambda value: json.dumps(value).encode()),
    st.sampled_from(["application/json", "application/x-www-form-urlencoded"]),
)
def test_any_request_gives_storable_posts_or_a_clear_error(body, kind):
    with suppress(InputError):
        assert not any(map(record.fault, read_submission(body, kind, Options()).messages))


@given(
    st.lists(st.sampled_from([*"0129/-.:, TZ+e٥²", "Jan", "2027", "PM", "GMT", "99999999999"])).map("".join)
)
def test_any_time_is_read_in_utc_or_refused(written):
    with suppress(ValueError):
        assert Times().read(written).tzinfo is UTC


@given(
    st.lists(st.sampled_from(["<", ">", "<p>", "</", "<![", "<!--", "&", "&#", "x", '"', "]", " "])).map(
        "".join
    )
)
def test_broken_html_keeps_the_text_before_it(html):
    assert plain_text("help " + html).startswith("help")
