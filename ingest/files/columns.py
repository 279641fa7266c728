"""The usual names of columns, best first, and how to find one however it is spelt."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import regex

Names = tuple[str, ...]


def _names(words: str) -> Names:
    return tuple(words.split())


TEXT = _names(
    "full_text text tweet_text tweet_content message_text message_body message_content sms_text sms_body "
    "post_text text_content raw_content message body content tweet msg sms post status_text messages tweets "
    "texts report description incident_description details caption comment comments sentence "
    "texte texto mensaje mensagem contenu contenido conteúdo commentaire descripción descrição "
    "nachricht metin mesaj pesan teks ujumbe текст сообщение повідомлення "
    "النص نص الرسالة رسالة نص_الرسالة التغريدة نص_التغريدة المحتوى البلاغ الوصف التفاصيل "
    "متن پیام پیغام संदेश বার্তা පණිවිඩය ବାର୍ତ୍ତା 内容 消息 本文"
)
ID = _names(
    "id_str id tweet_id status_id message_id post_id msg_id sms_id message_sid sms_sid sid uuid guid "
    "report_id record_id identifier identifiant المعرف"
)
TIME = _names(
    "created_at timestamp datetime created_time creation_time created posted_at published_at sent_at "
    "received_at date_created date_sent date_received submission_time tweet_time created_utc "
    "timestamp_ms ts message_timestamp "
    "date time posted published sent received horodateur fecha datum tarih tanggal дата التاريخ"
)
CLOCK = _names("time hour hora heure uhrzeit saat время الوقت")
SENDER = _names(
    "phone phone_number from_number sender_number sender_phone msisdn mobile telephone from sender "
    "mobile_number contact_number téléphone expéditeur teléfono telefone telefon телефон الهاتف رقم_الهاتف "
    "المرسل"
)
AUTHOR = _names(
    "author screen_name username user_screen_name author_username handle user author_name account"
)
NAME = _names("name full_name nom nombre nome имя الاسم")
AUTHOR += NAME
ADDRESS = _names("address street_address home_address street village adresse dirección endereço adres адрес")
# Beside a sender or a name, these are where help is needed. In an archive of posts they are a profile's.
WHERE = _names("location place town city lieu ubicación العنوان الموقع المكان")
URL = _names("url link permalink tweet_url post_url status_url")
LANG = _names("lang language language_code tweet_language")
LAT = _names("lat latitude gps_latitude geo_lat latitud")
LON = _names("lon lng long longitude gps_longitude geo_lon longitud")
POINT = _names("geometry coordinates lat_lon lat_lng lat_long coords gps geo location")
MEDIA = _names(
    "media media_urls media_url media_url0 image_url image images photo photos photo_url video_url"
)

# A number before a name, as in "#2 tweet_content"; a remark after it, as in "Time (UTC)"; and punctuation.
_DRESSING = regex.compile(r"^\W*\d+[\W_]+(?=\w)|(?<=\S) ?\([^()]*\)\s*$|[^\p{L}\p{M}\p{N}]")
_LONGEST_NAME = 200


@lru_cache(maxsize=4096)
def _fold(name: str) -> str:
    return str(_DRESSING.sub("", unicodedata.normalize("NFKC", name).casefold()))


def fold(name: str) -> str:
    """`Tweet ID`, `tweet_id` and `tweetId` are one name."""
    return _fold(name) if len(name) <= _LONGEST_NAME else ""


USUAL = frozenset(
    fold(name) for name in TEXT + ID + TIME + SENDER + AUTHOR + URL + LANG + LAT + LON + POINT + MEDIA
)


def find_columns(columns: Iterable[str], names: Names) -> list[str]:
    """Those of `columns` that go by one of `names`, best first."""
    columns = list(columns)
    folded: dict[str, list[str]] = {}
    for column in columns:
        folded.setdefault(fold(column), []).append(column)
    found: list[str] = []
    for name in names:
        found += [name] if name in columns else []
        found += folded.get(fold(name) or name, [])
    return list(dict.fromkeys(found))


@lru_cache(maxsize=256)
def _find_column(columns: Names, names: Names) -> str | None:
    return next(iter(find_columns(columns, names)), None)


def find_column(columns: Iterable[str], names: Names) -> str | None:
    """The best of `columns` that goes by one of `names`."""
    return _find_column(tuple(columns), names)


def chosen_column(columns: Iterable[str], choice: str) -> str | None:
    """The column that the user means by a name, or by a number from 1."""
    columns = tuple(columns)
    if found := find_column(columns, (choice,)):
        return found
    numbered = choice.isdecimal() and 0 < int(choice) <= len(columns)
    return columns[int(choice) - 1] if numbered else None


def listed(columns: Iterable[str]) -> str:
    """For a message. A long cell is likelier to be someone's post than a name, and is left out."""
    return ", ".join(repr(name) if len(name) <= 30 else "…" for name in list(columns)[:30])
