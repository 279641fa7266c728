import json
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tocsin.core import record
from tocsin.core.post import MAX_TEXT, Deletion, Edit, Post, now

GOOD = b'{"type": "post", "source": "sms", "id": "007", "text": "a [b], \\"c\\" {d"}'
any_text = st.text(st.characters(codec=None), max_size=40)


def post(text="hello", **more):
    return Post(**{"source": "x", "id": "1", "text": text} | more)


def through(*messages):
    unpacked = [record.unpack(packed) for packed in record.pack(messages)]
    return [m for good, _ in unpacked for m in good], [u for _, bad in unpacked for u in bad]


def test_a_record_of_version_1_reads_the_same_in_every_release():
    at = datetime(2027, 1, 1, 12, tzinfo=UTC)
    whole = (
        '"source":"x","id":"2","text":"محاصر","scope":"s","author":"a","url":"https://x.test/2","lang":"ar",'
        '"created_at":"2027-01-01T14:00:00+02:00","received_at":"2027-01-01T12:00:00Z","lat":32.7,"lon":22.6,'
        '"media":["https://x.test/p"],"repost_of":"0","direct":true'
    )
    written = (
        f'[{{"v":1,"type":"post",{whole}}},{{"v":1,"type":"deletion","source":"x","id":"3"}},'
        f'{{"v":1,"type":"edit","post":{{{whole}}},"edited_at":"2027-01-01T12:00:00Z","replaces":["1"]}}]'
    )
    (first, deletion, edit), unreadable = record.unpack(written.encode())
    assert not unreadable
    assert (first.id, first.text, first.created_at, first.lat, first.direct) == ("2", "محاصر", at, 32.7, True)
    assert deletion == Deletion(source="x", id="3")
    assert (edit.post.text, edit.edited_at, edit.replaces) == ("محاصر", at, ("1",))


@given(st.lists(any_text, max_size=5))
def test_any_text_survives_as_storable_text(texts):
    messages, unreadable = through(*(post(text, author=text) for text in texts))
    assert not unreadable
    assert [m.text for m in messages] == [record.storable(text) for text in texts]
    assert all(b"\0" not in (m.text + m.author).encode() for m in messages)


def test_nul_lone_surrogates_and_stray_bytes_from_another_producer_become_the_replacement_character():
    (message,), _ = record.unpack(
        b'{"type":"post","source":"s","id":"1","text":"a\\u0000b\\ud83dc\xffd\\\\u0000"}'
    )
    assert message.text == "a\ufffdb\ufffdc\ufffdd\\u0000"


def test_heavy_traffic_is_packed_into_arrays_in_order():
    posts = [post("words " * 30, id=str(n)) for n in range(2000)]
    assert len(list(record.pack(posts))) < 10
    assert through(*posts) == (posts, [])


@pytest.mark.parametrize(
    ("element", "reason"),
    [
        (b"nonsense", "not JSON"),
        (b"42", "Expected `object`"),
        (b'{"type":"post","source":"x","id":"1"}', "missing required field `text`"),
        (b'{"type":"post","source":"x","id":1e18,"text":""}', "$.id"),
        (b'{"type":"post","source":"x","id":"","text":""}', "empty"),
        (b'{"v":2,"type":"post","source":"x","id":"1","text":""}', "version"),
        (b'{"type":"poll"}', "$.type"),
        (b'{"a":' * 5000 + b"1" + b"}" * 5000, "nested"),
        (record.encode(post("x" * (MAX_TEXT + 1))), "longer than 100,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_element_leaves_its_neighbours_whole(element, reason):
    messages, (letter,) = record.unpack(b"[%b, %b,\n%b]" % (GOOD, element, GOOD), "here")
    assert [m.text for m in messages] == ['a [b], "c" {d'] * 2
    assert (letter.payload, letter.origin) == (element, "here")
    assert reason in letter.reason


def test_an_array_that_was_cut_off_gives_what_it_has():
    messages, (letter,) = record.unpack(b"[%b,%b" % (GOOD, GOOD[:-5]))
    assert len(messages) == 1
    assert record.names(letter.payload) == {"source": "sms", "id": "007"}


@pytest.mark.parametrize(
    ("raw", "reason"),
    [(b" " * 30_000_000, "larger than"), (b"[" + b"0," * 400_000, "more than"), (b"[" * 900_000, "nested")],
    ids=["size", "count", "depth"],
)
def test_an_absurd_record_is_one_dead_letter(raw, reason):
    messages, (letter,) = record.unpack(raw)
    assert not messages
    assert reason in letter.reason


def test_a_message_too_large_to_send_arrives_as_a_dead_letter_alone():
    messages, (letter,) = through(post(id="a"), post("x" * 30_000_000), post(id="b"))
    assert [m.id for m in messages] == ["a", "b"]
    assert "larger than" in letter.reason


def test_the_longest_text_fits_in_any_script():
    for character in ("\x01", "🆘"):
        assert through(post(character * MAX_TEXT))[0][0].text == character * MAX_TEXT


def test_a_wrong_detail_does_not_cost_the_post():
    ancient = datetime(1, 1, 1, tzinfo=timezone(timedelta(hours=5)))
    wrong = post(
        lat=91.0, lon=0.0, created_at=ancient, received_at=now() + timedelta(days=900), author="a" * 9000
    )
    (plain, edit), _ = through(wrong, Edit(post=wrong, edited_at=ancient))
    for tidied in (plain, edit.post):
        assert (tidied.lat, tidied.lon, tidied.created_at, len(tidied.author)) == (None, None, None, 512)
        assert tidied.received_at <= now()


@given(st.data())
def test_a_damaged_record_never_raises_and_never_vanishes(data):
    raw = bytearray(
        next(record.pack([post(), Edit(post=post(), edited_at=now()), Deletion(source="x", id="1")]))
    )
    for _ in range(data.draw(st.integers(1, 4))):
        at = data.draw(st.integers(0, len(raw)))
        scrap = st.binary(max_size=3) | st.sampled_from([b'"', b"[", b"]", b"{", b"}", b",", b"\\", b"1e999"])
        raw[at : at + data.draw(st.integers(0, 3))] = data.draw(scrap)
    messages, unreadable = record.unpack(bytes(raw))
    assert messages or unreadable
    for letter in unreadable:
        json.dumps([letter.reason.encode().decode(), record.names(letter.payload)])


def test_a_post_from_another_program_needs_only_its_text():
    sent = b'{"id": 1900000000000000123, "text": "help", "lat": "6.5", "lon": 80, "created_at": "noon"}'
    [post], [] = record.unpack(sent, "topic/0/1")
    assert (post.id, post.lat, post.lon, post.created_at) == ("1900000000000000123", 6.5, 80, None)


def test_plain_posts_are_one_only_when_they_are_delivered_again():
    def keys(sent, origin="topic/0/1"):
        return {(post.source, post.scope, post.id) for post in record.unpack(sent, origin)[0]}

    twins = b'[{"text": "help"}, {"text": "help"}]'
    assert len(keys(twins) | keys(twins)) == 2
    assert len(keys(twins) | keys(twins, "topic/0/2")) == 4
    assert len(keys(b'[{"id": 1, "text": "help a"}, {"id": 1, "text": "help b"}]')) == 2
