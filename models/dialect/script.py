"""Whether a text is Arabic, and not another language in its script."""

import unicodedata

import regex

from .text import MAX_READ, readable

_ANY = regex.compile(r"[\u0621-\u06d3\ufb50-\ufdef\ufe70-\ufefc]")
_WORDS = regex.compile(r"[\p{Arabic}&&\p{L}]+", regex.V1)
_OTHER_WORDS = regex.compile(r"[\p{L}--\p{Arabic}][\p{L}\p{M}--\p{Arabic}]+", regex.V1)
_MARKS = regex.compile(r"[\p{Mn}\u0640]+")

# Urdu, Pashto, Kurdish, Sindhi and Uyghur have these. Arabic borrows one, to adorn the name of God.
_FOREIGN_LETTER = regex.compile("(?<!لل)ہ|[ٹڈڑںےۓټځڅډړږښګڼۍېڕڵۆێەٺٽٿڀٻڄڃڇڌڍڊڏڙڦڳڱڻۇۈۋ]")
# Arabic has these too, on a Persian keyboard or for the sounds of Iraq and the Gulf.
_PERSIAN_LETTER = regex.compile("[یکپچژگ]")
_ARABIC_SIGN = regex.compile("^(?:[وبف]?ال..|لل..)|[ةأإ]")
_ARABIC_LETTER = regex.compile("[يكى]")
# Common words decide it where the keyboard misleads. They are compared with Arabic yeh and kaf.
_KEYBOARD = str.maketrans("یکى", "يكي")
_FOREIGN_WORD = regex.compile(
    "است|را|از|كه|اين|براي|هستيم|هست|نيست|شده|كمك|كنيد|نداريم|داريم|دارد|دارم|ندارم|خيلي|مردم|اند|"
    "هاي|شد|كرد|كرده|باشد|خانه|نياز|بايد|هستند|ميشه|كنم"
)
_ARABIC_WORD = regex.compile(
    "في|فيه|علي|عن|هذا|هاي|انا|اني|احنا|مش|مو|اكو|ماكو|شنو|شلون|ليش|وين|كلش|يعني|عندي|عدنا|عندنا|"
    "اللي|هسه|هيچ|شكو|شي|كل|لا"
)
_NEIGHBOURS = frozenset({"fa", "ur", "ps", "ku", "ckb", "sd", "ug", "pa", "ks"})


def _leaning(word: str) -> float:
    """Above zero for Arabic, below for its neighbours."""
    plain = word.translate(_KEYBOARD)
    if _FOREIGN_LETTER.search(word):
        return -2
    if listed := bool(_ARABIC_WORD.fullmatch(plain)) - bool(_FOREIGN_WORD.fullmatch(plain)):
        return 2 * listed
    if _ARABIC_SIGN.search(word):
        return 1
    return 0.5 * (bool(_ARABIC_LETTER.search(word)) - bool(_PERSIAN_LETTER.search(word)))


def is_arabic(text: str, lang: str = "und") -> bool:
    """Whether the dialect models should read `text`.

    `lang` is a detector's guess. It is often wrong on a few words, so it only settles a close case.
    """
    if text.isascii() or not _ANY.search(text, endpos=10 * MAX_READ):
        return False
    text = _MARKS.sub("", unicodedata.normalize("NFKC", readable(text)))
    words = [word for word in _WORDS.findall(text) if len(word) > 1]
    # Up to two words in three may be in another script: people switch to French or English mid-sentence.
    if not words or 2 * len(words) < len(_OTHER_WORDS.findall(text)):
        return False
    return sum(map(_leaning, words)) + (0.75 if lang == "ar" else -0.25 * (lang in _NEIGHBOURS)) > -0.3
