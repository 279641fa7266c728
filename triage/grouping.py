"""Which posts are one plea. Only known noise is ignored: any other difference keeps two posts apart."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher
from hashlib import blake2b

import regex

from ..core.clues import STEM, Clues
from ..core.post import Post
from ..core.text import IDEOGRAPHS, UNSPACED_LETTERS, fold, split, words
from .phones import LINK, phones

SPECIFIC = 7
"""Words from which a text is too particular for two strangers to have written it."""
SPECIFIC_UNNAMED = 13
"""The same, for a text that plainly has no name and no number in it."""

# What people add when they pass a plea on.
_FILLER = frozenset(
    words(
        "rt mt pls plz plss pleas please kindly urgent urgently retweet repost share spread asap fwd "
        "عاجل ريتويت انشروا انشر رجاء لطفا lütfen acil paylaşın yayalım urgente difundir compartir favor "
        "svp partagez срочно репост терміново कृपया"
    )
)
# After one of these, an opening handle is who needs help, and not who is being told.
_SAID_OF = frozenset(words("is was has needs lives and s está necesita est ist ve"))
# With one of these, a link may be the address.
_LOCATING = frozenset(
    words("location here map address pin gps موقع موقعي موقعنا الموقع konum ubicación position")
)
_HANDLE = r"@\w+(?:[.@-]\w+)*"
_RETWEET = re.compile(rf"(?<!\w)(?:rt|mt|retweet)\b[ :]*[\"“]?({_HANDLE}):?|^[\"“]({_HANDLE}):")
_VIA = regex.compile(rf"(?<!\w|\b(?:me|us|him|her|them|contact|reach|reachable|call) )via ({_HANDLE})\W*$")
# A flat, a house or a phone, as in "#4B", and no topic or account.
_NUMBERING = regex.compile(r"#(?:\d|[a-z]\d*$)|@\d+[a-z]?$")
_CUT = re.compile(r"(?:\.\.\.|\(cont\))[\s\"”]*(?:https?://\S+\s*)?$")
# A short link is often new each time that it is posted. Any other is part of the text.
_SHORT_LINK = re.compile(
    r"https?://(?:t\.co|bit\.ly|ow\.ly|fb\.me|dlvr\.it|buff\.ly|ift\.tt|tinyurl\.com|j\.mp|is\.gd|wp\.me)/"
)
_TOKEN = regex.compile(rf"https?://\S+|{_HANDLE}|#[\w\p{{M}}]+|(?:(?!https?://)[^\s@#])+")
_UNSPACED = regex.compile(rf"[{IDEOGRAPHS}{UNSPACED_LETTERS}]")
_PHONE_GAP = re.compile(r"(?<!\d)\d{2,}(?: \d{2,}){2,}")
_OPEN_ENDED = regex.compile(r"[\w:]$")
_PROPER = regex.compile(r"(?<=[\p{Ll}\p{N},] )\p{Lu}\p{Ll}+")
_CASED_WORD = regex.compile(r"\p{LC}[\p{LC}\p{Mn}]{0,40}")
_ACCENT = re.compile("[\u0300-\u036fđłø]")
_NAME = regex.compile(rf"{_PROPER.pattern}|(?<=: )\p{{Lu}}\p{{Ll}}+|[@#]\w+")


def clues(post: Post) -> Clues:
    text, writer, repost = _unwrapped(post)
    ending = _CUT.search(text, max(0, len(text) - 200)) if repost else None
    tokens = _TOKEN.findall(text[: ending.start()] if ending else text)
    if ending and tokens and _fragment(tokens[-1]):
        tokens.pop()

    body, tags = _body_and_tags(tokens)
    core, whole = " ".join(body), " ".join(body + tags)
    marks = {f"#{tag}" for tag in tags}
    if accented := _accented(post.text, body):
        marks.add(f"#{accented}")
    if post.lat is not None and post.lon is not None and not repost:
        marks.add(f"{post.lat:.3f},{post.lon:.3f}")  # about 100 m
    numbered = any(map(str.isdigit, core))
    named = numbered or bool(_PROPER.search(post.text))
    if not _LOCATING.isdisjoint(body) or not named:
        marks.update(filter(_SHORT_LINK.match, tokens))  # nothing else in it says where
    # A sender who is not known is like no other.
    sender = f"{post.source}\n{post.author or (post.scope, post.id)}" if post.direct else ""
    length = len(body) + len(_UNSPACED.findall(core[:200])) // 3
    # A script with no capitals does not show its names.
    enough = SPECIFIC if named or core.upper() == core else SPECIFIC_UNNAMED
    return Clues(
        digest=_hash(sender, _PHONE_GAP.sub(_joined, core) or text),
        stem=_hash(sender, whole[:STEM]),
        words=whole,
        marks=frozenset(marks),
        writer=writer or None,
        origin=post.repost_of or (None if repost else post.id),
        repost=repost,
        cut=bool(ending) and len(whole) >= STEM,
        vague=length < enough and not (numbered and phones(text)),
    )


def choose(new: Clues, incidents: Sequence[Sequence[Clues]]) -> int | None:
    fits = [at for at, known in enumerate(incidents) if known and _is_copy(new, known)]
    same_writer = [at for at in fits if new.writer and any(old.writer == new.writer for old in incidents[at])]
    fits = same_writer or fits
    # What told them apart was cut off.
    if new.cut and len(fits) > 1:
        return next((at for at in fits if all(old.cut for old in incidents[at])), None)
    return fits[0] if fits else None


def follows(later: Post, earlier: Post) -> bool:
    """It names no other number or name in place of the earlier ones, and is not their template refilled."""
    if any(_conflict(new, old) for new, old in zip(_details(later), _details(earlier), strict=True)):
        return False
    new, old = clues(later), clues(earlier)
    if _conflict(_whereabouts(new), _whereabouts(old)):
        return False
    ours, theirs = _units(new.words), _units(old.words)
    matcher = SequenceMatcher(None, ours, theirs, autojunk=False)
    swapped = any(step == "replace" and at > 0 for step, at, *_ in matcher.get_opcodes())
    return not (swapped and matcher.ratio() >= 0.6)


def _unwrapped(post: Post) -> tuple[str, str | None, bool]:
    """The folded words that were passed on, who wrote them, and whether they were passed on at all."""
    text = fold(post.text.replace("&amp;", "&")).strip()
    repost = post.repost_of is not None
    writer = None if repost or not post.author else fold(post.author).lstrip("@")
    # Words before "RT @name" are a comment, and may be a plea of their own.
    for _ in range(8):
        found = _RETWEET.search(text, 0, 200)
        if not found or _meant(text[: found.start()]):
            break
        text, writer, repost = text[found.end() :], (found[1] or found[2])[1:], True
    if via := _VIA.search(text, max(0, len(text) - 200)):
        return text[: via.start()], writer if repost else via[1][1:], True
    return text, writer, repost


def _fragment(token: str) -> bool:
    """What a cut has left of a link, a handle or a filler."""
    if token.startswith(("@", "http")) or "http".startswith(token):
        return True
    return len(token) > 1 and any(noise.startswith(token) for noise in _FILLER)  # one letter may be a flat


def _accented(text: str, body: list[str]) -> str:
    """A copy may lose all its accents. But Hùng is not Hưng, and block C is not block Ç."""
    if text.isascii():
        return ""
    meant = set(body)
    found = {word for word in _CASED_WORD.findall(text) if not word.isascii()}
    # Turkish İ and ı do not survive a change of case.
    spelt = (
        unicodedata.normalize("NFD", word.casefold()).replace("\u0307", "").replace("ı", "i")
        for word in found
    )
    return " ".join(sorted({word for word in spelt if _ACCENT.search(word) and fold(word) in meant}))


def _body_and_tags(tokens: list[str]) -> tuple[list[str], list[str]]:
    """Handles that open or close a text are whom it is sent to. One that ends a sentence is a name."""
    tokens = [
        token[1:] if token[0] in "#@" and _NUMBERING.match(token) else token
        for token in tokens
        if not _SHORT_LINK.match(token)
    ]
    first, last = 0, len(tokens)
    while first < last and (tokens[first].startswith("@") or not _meant(tokens[first])):
        first += 1
    if 0 < first < last and tokens[first - 1][0] == "@" and tokens[first].lstrip("'’") in _SAID_OF:
        first -= 1
    while first < last and (
        tokens[last - 1][0] in "@#" or tokens[last - 1] in ("cc", "cc:") or not _meant(tokens[last - 1])
    ):
        last -= 1
    closing = tokens[last:]
    if closing and closing[0][0] == "@" and first < last and _OPEN_ENDED.search(tokens[last - 1]):
        last += 1
    body = [word for token in tokens[first:last] for word in _meant(token)]
    tags = [word for token in tokens[last:] if token[0] == "#" for word in _meant(token)]
    return (body, tags) if body else (tags, [])


def _meant(token: str) -> list[str]:
    return [word for word in split(token) if word not in _FILLER]


def _is_copy(new: Clues, known: Sequence[Clues]) -> bool:
    wholes = [old for old in known if not old.cut]
    if new.cut:
        if wholes:
            return any(old.words.startswith(new.words) and _may_be_cut_from(new, old) for old in wholes)
        return all(
            (old.words.startswith(new.words) or new.words.startswith(old.words))
            and _may_be_cut_from(new, old)
            for old in known
        )
    if not wholes:
        return all(new.words.startswith(old.words) and _may_be_cut_from(old, new) for old in known)
    same = [old for old in wholes if old.digest == new.digest]
    if not same or any(_conflict(new.marks, old.marks) for old in same):
        return False
    if any(_conflict(_whereabouts(new), _whereabouts(old)) for old in same):
        return False
    # A stranger's own coordinates or link make it a plea of their own, or else would misplace this one.
    own = new.vague and all(old.vague for old in same)
    own |= not any(_whereabouts(new) <= _whereabouts(old) for old in same)
    own |= not new.repost and not _whereabouts(new) and all(map(_whereabouts, same))
    return not own or any(_may_share_writer(new, old) for old in same)


def _may_be_cut_from(cut: Clues, other: Clues) -> bool:
    """A retweet that gives its original's id belongs to no other post, however alike the two begin."""
    return cut.origin in (None, other.origin) and _may_share_writer(cut, other)


def _may_share_writer(one: Clues, other: Clues) -> bool:
    return one.writer is None or other.writer is None or one.writer == other.writer


def _conflict(one: frozenset[str], other: frozenset[str]) -> bool:
    return not (one <= other or other <= one)


def _whereabouts(found: Clues) -> frozenset[str]:
    return frozenset(mark for mark in found.marks if mark[0] != "#")


def _details(post: Post) -> list[frozenset[str]]:
    text = LINK.sub(" ", post.text)
    numbers = (word for word in words(text) if any(character.isdigit() for character in word))
    return [frozenset(phones(text)), frozenset(numbers), frozenset(map(fold, _NAME.findall(text)))]


def _units(text: str) -> list[str]:
    """Few enough to compare in quadratic time."""
    return str(_UNSPACED.sub(r" \g<0> ", text[:2000])).split()[:200]


def _joined(digits: re.Match[str]) -> str:
    joined = digits[0].replace(" ", "")
    return joined if len(joined) >= 9 else digits[0]


def _hash(*parts: str) -> int:
    digest = blake2b("\n".join(parts).encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, "big", signed=True)
