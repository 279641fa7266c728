import pytest

from tocsin.core.errors import SettingsError
from tocsin.core.post import Post
from tocsin.core.settings.desk import DeskSettings
from tocsin.triage.reader import Reader


@pytest.fixture(scope="module")
def reader():
    return Reader(DeskSettings(countries=("ly", "TR", "LK", "JP", "IE", "PH")))


def place(reader, text, **fields):
    return reader.place(Post(source="x", id="1", text=text, **fields))


@pytest.mark.parametrize(
    ("text", "lat", "sure"),
    [
        ("Trapped in Derna", 32.8, True),
        ("محاصرين بدرنة", 32.8, True),
        ("#SaveDerna", 32.8, True),
        ("İSKENDERUN'da enkaz altındayız", 36.6, True),
        ("කොළඹට ගංවතුර", 6.9, True),
        ("輪島市で家が倒れた", 37.4, True),
        ("trapped in derna", 32.8, False),
        ("Trapped at 4 Mill Lane, Derna", 32.8, True),
        ("Trapped in Galle Road", 6.0, False),
        ("محاصرين في شارع طبرق", 32.1, False),
        ("My aunt Derna is missing", 32.8, False),
        ("The worst flood in Asia", 9.6, False),
        ("From Derna, or it may be Tobruk", 32.8, False),
        ("We are at 32.76123, 22.63456", 32.8, True),
    ],
)
def test_a_town_of_the_region_is_found_in_its_own_script(reader, text, lat, sure):
    found = place(reader, text)
    assert (round(found.lat, 1), found.sure) == (lat, sure)


@pytest.mark.parametrize(
    "text", ["The Roof Of The Hospital", "Trapped in Houston", "@Derna help", "شن نديروا توا"]
)
def test_common_words_handles_dialect_and_far_towns_are_not_places(reader, text):
    assert place(reader, text) is None


def test_coordinates_count_unless_they_are_a_retweeters_or_the_text_names_somewhere_else(reader):
    assert place(reader, "Trapped", lat=32.7, lon=22.6).origin == "coordinates"
    assert place(reader, "RT @amal: Trapped", lat=32.7, lon=22.6) is None
    far = place(reader, "My mother is trapped in Derna", lat=53.3, lon=-6.2)
    assert (far.origin, far.sure) == ("gazetteer", False)


def test_with_no_region_no_town_is_guessed():
    assert place(Reader(DeskSettings()), "Trapped in Derna") is None


@pytest.mark.parametrize(
    "saved",
    [
        "name,lat,lon,aliases\nOld Mill,32.5,22.5,الطاحونة|The Mill\n",
        "\ufeffOur places\r\n\r\nName;Latitude;Longitude;Aliases\r\n;;;\r\nOld Mill;32,5;22,5;الطاحونة\r\n",
    ],
)
def test_the_teams_own_places_are_read_as_a_spreadsheet_saves_them(saved, tmp_path):
    (tmp_path / "places.csv").write_text(saved)
    reader = Reader(DeskSettings(places_file=tmp_path / "places.csv"))
    for text in ("stuck at the old mill", "نحن بالطاحونة"):
        found = place(reader, text)
        assert (found.name, found.lat, found.sure, found.origin) == ("Old Mill", 32.5, True, "team")


def test_a_faulty_region_or_places_file_is_named(tmp_path):
    (tmp_path / "places.csv").write_text("name,lat,lon\nOld Mill,132.5,22.5\n")
    with pytest.raises(SettingsError, match="line 2"):
        Reader(DeskSettings(places_file=tmp_path / "places.csv"))
    with pytest.raises(SettingsError, match="LIBYA"):
        Reader(DeskSettings(countries=("Libya",)))


@pytest.mark.parametrize(("row", "names"), [("Total,65.1,45.1", 2), ("TOTAL,,", 2), ("Total,32.7,22.7", 3)])
def test_a_row_of_sums_is_no_place_but_a_petrol_station_is(row, names, tmp_path):
    saved = f"name,lat,lon\nOld Mill,32.5,22.5\nFig Road,32.6,22.6\n{row}\n"
    (tmp_path / "places.csv").write_text(saved, "utf-16")
    assert len(Reader(DeskSettings(places_file=tmp_path / "places.csv")).towns(10)) == names
