"""Files as people have them."""

import gzip
import io
import json
from datetime import UTC, datetime

import openpyxl
import pytest

from tocsin.core.errors import InputError
from tocsin.core.post import Deletion, Edit
from tocsin.triage.grouping import choose, clues

CLEAN = 'id,text,created_at\n007,"Help, we are trapped",2027-01-25T03:04:00Z\n1900000000000000123,محاصرون,\n'
TABS = (
    "id\ttext\tcreated_at\n007\tHelp, we are trapped\t2027-01-25T03:04:00Z\n1900000000000000123\tمحاصرون\t\n"
)
OBJECTS = [
    {"id": "007", "text": "Help, we are trapped", "created_at": "2027-01-25T03:04:00Z"},
    {"id": 1900000000000000123, "text": "محاصرون"},
]
MOMENT = datetime(2027, 1, 25, 3, 4, tzinfo=UTC)


def workbook(*sheets, formats=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    for cell, code in formats:
        sheet[cell].number_format = code
    book.save(saved := io.BytesIO())
    return saved.getvalue()


SPELLINGS = {
    "clean.csv": CLEAN,
    "no-suffix": CLEAN,
    "bom.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old-mac.csv": CLEAN.replace("\n", "\r"),
    "semicolons.csv": TABS.replace("\t", ";"),
    "pipes.txt": TABS.replace("\t", "|"),
    "hint.csv": "sep=~\r\n" + TABS.replace("\t", "~"),
    "unicode-text.txt": TABS.replace("\n", "\r\n").encode("utf-16"),
    "big-endian.tsv": ("\ufeff" + TABS).encode("utf-16-be"),
    "title.csv": "Report,,\nAuthor,Amal,\n,,\n" + CLEAN,
    "title.txt": "Messages of the night\n\n" + TABS,
    "empty-rows.csv": "\n" + CLEAN.replace("\n", "\n,,\n \n"),
    "names.csv": CLEAN.replace("id,text,created_at", "Tweet ID ,MESSAGE,Time (UTC)"),
    "numbered.tsv": TABS.replace("id\ttext", "#1_id\t#2 tweet_content"),
    "spaced.csv": CLEAN.replace(",text,", ", text, ").replace(',"', ', "').replace('",', '", '),
    "header-again.csv": CLEAN.replace("\n19", "\nid,text,created_at\n19"),
    "total.csv": CLEAN + "Total,,2\n",
    "day-first.csv": CLEAN.replace("2027-01-25T03:04:00Z", "25/01/2027 03:04"),
    "zipped.csv.gz": gzip.compress(CLEAN[:40].encode()) + gzip.compress(CLEAN[40:].encode()),
    "lines.jsonl": "".join(json.dumps(item) + "\n" for item in OBJECTS),
    "array.json": json.dumps(OBJECTS),
    "pretty.txt": json.dumps(OBJECTS, indent=2),
    "end-to-end.json": "".join(json.dumps(item, indent=2) for item in OBJECTS),
    "wrapped.json": json.dumps({"count": 2, "inbox": OBJECTS}),
    "envelope.json": json.dumps({"message": "OK", "data": OBJECTS}),
    "french.csv": CLEAN.replace("id,text,created_at", "Identifiant,Contenu,Horodateur"),
    "arabic.csv": CLEAN.replace("id,text,created_at", "المعرف,نص الرسالة,التاريخ"),
    "features.geojson": json.dumps(
        {"features": [{"geometry": None, "properties": item} for item in OBJECTS]}
    ),
    "book.xlsx": workbook(
        [["Read this first, please"]],
        [
            ["Night shift"],
            [],
            ["ID", "Text", "Time"],
            [7, "Help, we are trapped", MOMENT.replace(tzinfo=None)],
            [],
            ["1900000000000000123", "محاصرون"],
        ],
        formats=[("A4", "000")],
    ),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_way_of_saving_a_file_gives_the_same_posts(read, name):
    run = read(name, SPELLINGS[name])
    assert [(post.id, post.text, post.created_at) for post in run.posts] == [
        ("007", "Help, we are trapped", MOMENT),
        ("1900000000000000123", "محاصرون", None),
    ]
    assert (run.error, run.outlet.rejected, run.outlet.flawed) == (None, 0, 0)


@pytest.mark.parametrize("name", ["a.txt", "a", "a.csv"])
@pytest.mark.parametrize(
    "lines",
    [
        ["Help, we are trapped", "Hello, how are you today"],
        ["water; food; shelter", "a,b,c", "no comma\u2028but a separator", '"Help" she said'],
        ["[URGENT] roof, 3 people", "{sigh} more rain"],
        ["help", "we are on the roof", "message"],
        ["  as it was written ", "help"],
    ],
)
def test_plain_lines_are_never_cut_and_the_first_is_no_header(read, name, lines):
    assert read(name, "\n".join(lines)).texts == lines


def test_a_plain_line_that_lists_usual_names_is_no_header(read):
    lines = ["Send us your name, location, phone, message", "help, we are, on the, roof", '{"a": 1}', "end"]
    assert read("a.txt", "\n".join(lines)).texts == lines


def test_a_table_with_no_header_keeps_its_first_row(read):
    run = read("a.csv", '1,sms,mobile,"Help, we are trapped"\n2,sms,mobile,what a lovely day\n')
    assert run.texts == ["Help, we are trapped", "what a lovely day"]


def test_a_short_post_is_not_taken_for_a_header_that_hides_the_rows_above(read):
    texts = ["we are on the roof", "message", "send us a boat"]
    assert (
        read("a.csv", "".join(f"{who},{text}\n" for who, text in zip("abc", texts, strict=True))).texts
        == texts
    )


def test_an_unquoted_comma_does_not_cut_a_text_when_the_last_column_is_empty(read):
    assert read("a.csv", "id,text,lang\n1,help, 4 Mill Lane,\n").texts == ["help, 4 Mill Lane"]


def test_a_plea_in_a_forms_other_box_is_read_and_reported(read, caplog):
    assert read("a.csv", "message,description,sms\n,we are trapped,1\n,,1\n").texts == ["we are trapped", ""]
    assert "'description' is read as the text" in caplog.text


def test_a_very_long_cell_in_another_column_spoils_nothing(read):
    assert read("a.csv", f'raw,text\n"{"a," * 100_000}",help\n').texts == ["help"]


def test_an_envelope_with_words_of_its_own_hides_no_post(read):
    page = {"description": "Night shift", "data": [{"text": "a"}, {"text": "b"}]}
    assert read("a.json", json.dumps(page)).texts == ["Night shift", "a", "b"]
    assert read("a.json", '{"message": "success", "data": {"text": "a"}}').texts == ["a"]
    assert read("a.json", '{"text": "ok", "items": [{"description": "rice"}]}').texts == ["ok"]


@pytest.mark.parametrize(
    ("columns", "one", "other", "shown"),
    [
        ("address", "4 Mill Lane", "9 Fig Road", "4 Mill Lane"),
        ("Name,Location", "Amal,Derna", "Amal,Susa", "Amal (Derna)"),
        ("رقم الهاتف", "٠٩١٢٣٤٥٦٧٨", "٠٩١٢٣٤٥٦٧٩", "٠٩١٢٣٤٥٦٧٨"),
        ("sender", "+94 77 *** 1234", "+94 77 *** 1235", "+94 77 *** 1234"),
        ("phone", "9.48E+10", "9.48E+10", None),
    ],
)
def test_rows_that_differ_only_in_their_sender_or_address_are_two_pleas(read, columns, one, other, shown):
    text = "Five of us are trapped on the roof of the Old Mill and the water is rising"
    first, second = read("a.csv", f"text,{columns}\n{text},{one}\n{text},{other}\n").posts
    assert first.author == shown and choose(clues(second), [[clues(first)]]) is None


def test_a_profiles_location_is_no_address(read):
    [post] = read("a.csv", "text,username,location\nhelp,amal,Derna\n").posts
    assert (post.author, post.direct) == ("amal", False)


def test_columns_that_cannot_be_told_apart_are_asked_for(read):
    content = "Nr;Wer;Was;Wann\n5;a b c;we need a boat;25.01.2027 03:04\n"
    assert "--text-column" in read("a.csv", content).error
    [post] = read("a.csv", content, text_column="was", id_column="1", time_column="Wann").posts
    assert (post.id, post.text, post.created_at) == ("5", "we need a boat", MOMENT)
    assert "no column 'Wo'" in read("a.csv", content, text_column="Was", id_column="Wo").error


def test_a_stray_quote_or_separator_swallows_nothing(read, caplog):
    run = read("a.csv", 'id,text,lang\n1,"help,en\n2,roof, now,en\n3,"two\nlines",en\n4\n5,"say ""hi""",en\n')
    assert run.texts == ['"help', "roof, now", "two\nlines", 'say "hi"']
    assert all(f"line {line}" in caplog.text for line in (2, 3, 6))
    tabs = read("a.tsv", 'id\ttext\n1\t"we are\n2\tall 6\' 2"\n3\t"Help" she said\n')
    assert tabs.texts == ['"we are', "all 6' 2\"", '"Help" she said']


def test_each_bad_json_line_is_reported_by_number_and_the_rest_go_on(read, caplog):
    lines = ['{"text": "a"}', '{"text": "cut', "oops", '"Help" she said', '{"id": 1,', '{"text": "b"}', "7"]
    lines += ['{"words": "c"}', "[" * 50_000, '{"text": "d\\ud83d", "score": NaN}']
    run = read("a.jsonl", "\n".join(lines))
    assert run.texts == ["a", "b", "d\ud83d"]
    assert [record.args[1].split()[1] for record in caplog.records] == ["2", "3", "4", "5", "7", "8", "9"]


def test_a_bad_record_in_an_array_spoils_only_itself_and_a_cut_array_is_reported(read, caplog):
    pretty = json.dumps([{"text": text, "tags": [{"text": "x"}]} for text in "abc"], indent=2)
    assert read("a.json", pretty.replace('"b"', "b")).texts == ["a", "c"]
    assert read("a.json", '[{"text": "a"},').texts == ["a"] and "cut short" in caplog.text


def test_a_plea_with_a_bad_time_or_place_is_kept_without_it(read, caplog):
    run = read("a.csv", "text,date,lat,lon\na,yesterday,6.9,79.9\nb,01/02/2027,200,79.9\nc,,0,0\n")
    assert [(post.created_at, post.lat) for post in run.posts] == [(None, 6.9), (None, None), (None, None)]
    assert "line 3: it is taken without its coordinates" in caplog.text and "--date-order" in caplog.text


def test_a_later_row_settles_whether_the_day_comes_first(read):
    assert read("a.csv", "text,date\na,01/02/2027\nb,25/02/2027\n").posts[0].created_at.month == 2
    assert read("a.csv", "text,date\na,01/02/2027\nb,02/25/2027\n").posts[0].created_at.month == 1
    assert read("a.csv", "text,date\na,01/02/2027\nb,02/25/2027\nc,25/02/2027\n").posts[0].created_at is None


def test_a_post_keeps_its_details(read):
    header = "Message;Date;Time;Name;Phone;Link;Language;Latitude;Longitude;Photo\n"
    row = "help;2027-01-25;08:34;Amal;+44 7700 900123;https://r.example/1;en-US;6,5;79°30'W;https://m/1, https://m/2\n"
    [post] = read("a.csv", header + row, timezone="Asia/Colombo").posts
    assert (post.author, post.direct, post.url) == ("Amal (+44 7700 900123)", True, "https://r.example/1")
    assert (post.created_at, post.lang, post.lat, post.lon) == (MOMENT, "en", 6.5, -79.5)
    assert post.media == ("https://m/1", "https://m/2")


def test_rows_numbered_alike_are_kept_apart_and_the_same_row_again_is_not(read):
    def keys(name, content):
        return {(post.source, post.scope, post.id) for post in read(name, content).posts}

    north = keys("a.csv", "id,text,village\n1,need water,North\n")
    assert north != keys("b.csv", "id,text,village\n1,need water,South\n")
    assert north == keys("c.jsonl", '{"village": "North", "text": "need water", "id": 1}')
    assert len(keys("d.txt", "help\nhelp\n")) == 2


def test_ids_that_a_spreadsheet_has_rounded_lose_no_post(read, caplog):
    run = read("a.csv", "id,text\n1.03E+18,a\n1.03E+18,b\n")
    assert len({post.scope for post in run.posts}) == 2 and "lost digits" in caplog.text


def test_another_encoding_is_named_or_reported_and_never_passed_off(read, caplog):
    arabic = "text\nنحن محاصرون على السطح\n".encode("cp1256")
    assert read("a.csv", arabic).error and "--encoding" in caplog.text
    assert read("a.csv", arabic, encoding="windows-1256").texts == ["نحن محاصرون على السطح"]
    run = read("a.txt", b"trapped in the caf\xc3\nnext\n")
    assert (run.texts, run.outlet.flawed) == (["trapped in the caf\ufffd", "next"], 1)


def test_every_sheet_with_a_text_column_is_read(read):
    book = workbook([["text"], ["a"]], [["id", "message"], [1, "b"], [2, 911]])
    assert read("a.xlsx", book).texts == ["a", "b", "911"]
    assert read("a.xlsx", book, sheet="sheet1").texts == ["b", "911"]


def test_twitter_v1_payloads(read):
    original = {"id_str": "20", "text": "cut…", "extended_tweet": {"full_text": "whole &amp; true"}}
    original |= {"user": {"screen_name": "amal"}, "coordinates": {"coordinates": [79.9, 6.9]}, "lang": "iw"}
    original |= {"created_at": "Mon Jan 25 03:04:00 +0000 2027"}
    retweet = {
        "id_str": "21",
        "text": "RT @amal: c…",
        "user": {"screen_name": "bo"},
        "retweeted_status": original,
    }
    notices = [{"limit": {"track": 5}}, {"delete": {"status": {"id_str": "20"}}}]
    run = read("a.jsonl", "\n".join(map(json.dumps, [original, {"statuses": [retweet]}, *notices])))
    first, second, deletion = run.messages
    assert (first.source, first.text, first.lang, first.lat) == ("x", "whole & true", "he", 6.9)
    assert (first.created_at, first.url) == (MOMENT, "https://x.com/amal/status/20")
    assert (second.text, second.repost_of) == ("RT @amal: whole & true", "20")
    assert (deletion, run.outlet.rejected) == (Deletion(source="x", id="20"), 0)


def test_twarc_pages_flattened_tweets_and_stream_lines(read):
    original = {"id": "20", "text": "whole", "author_id": "7"}
    retweet = {"id": "21", "text": "RT @amal: w…", "referenced_tweets": [{"type": "retweeted", "id": "20"}]}
    includes = {"users": [{"id": "7", "username": "amal"}], "tweets": [original]}
    flat = retweet | {
        "referenced_tweets": [{"type": "retweeted", **original, "author": {"username": "amal"}}]
    }
    edit = {"data": {"id": "22", "text": "new", "edit_history_tweet_ids": ["20", "22"]}, "matching_rules": []}
    lines = [{"data": [original, retweet], "includes": includes}, {"meta": {"result_count": 0}}, flat, edit]
    run = read("a.jsonl", "\n".join(map(json.dumps, lines)))
    assert run.texts == ["whole", "RT @amal: whole", "RT @amal: whole", "new"]
    assert run.posts[0].author == "amal" and isinstance(run.messages[3], Edit) and not run.outlet.rejected


def test_a_file_of_ones_own_is_not_taken_for_x_because_of_a_key_name(read):
    [post] = read("a.jsonl", '{"id": "1", "author_id": "2", "text": "a &amp; b"}').posts
    assert (post.source, post.text) == ("file", "a &amp; b")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\xd0\xcf\x11\xe0" + bytes(100), "Save it as .xlsx"),
        (b"PK\x03\x04 not a workbook", "damaged workbook"),
        (bytes(range(256)) * 20, "not text"),
        (CLEAN.encode("utf-16-le"), "--encoding utf-16le"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
    ],
    ids=["xls", "zip", "binary", "utf-16", "gzip"],
)
def test_a_file_that_cannot_be_read_says_why(read, content, words):
    assert words in read("a.csv", content).error


def test_a_wrong_argument_is_an_error_before_anything_starts(start, tmp_path):
    with pytest.raises(InputError, match="neither a file nor one of bluesky"):
        start("blusky")
    with pytest.raises(InputError, match="is a folder"):
        start(tmp_path)
