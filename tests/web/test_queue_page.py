"""The queue, in Chromium."""

import re
from datetime import timedelta

from playwright.sync_api import expect
from servers import wait_for

from tocsin.core.post import now
from tocsin.storage import users
from tocsin.web.access import accounts

COUNT_TONES = """
window.tones = 0;
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (...when) { window.tones += 1; start.apply(this, when); };
"""


def texts(page):
    return page.locator(".rows .text")


def pane(page):
    return page.get_by_role("region", name="Incident")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_two_operators_share_a_queue_and_cannot_hold_one_incident(site, visit):
    site.post("help, we are at 9 Canal Road")
    amal, omar = visit(site.link("amal")), visit(site.link("omar"))
    expect(texts(omar)).to_have_count(1)
    site.post("trapped at 4 Mill Lane, ring 077 000 0142", author="@resident")
    for page in (amal, omar):
        expect(texts(page)).to_have_text([re.compile("Mill Lane"), re.compile("Canal Road")])
        press(page, "j")
    expect(pane(amal).get_by_role("link", name="0770000142")).to_have_attribute("href", "tel:0770000142")
    expect(pane(amal).locator(".why")).to_contain_text(re.compile("Encoder: urgent.*trapped"))

    press(amal, "c")
    expect(pane(omar)).to_contain_text("Claimed by amal")
    expect(pane(omar).get_by_role("button", name="Resolve")).to_be_disabled()
    press(omar, "c")
    expect(omar.locator(".toast.bad")).to_contain_text("amal holds")

    press(omar, "n")
    omar.keyboard.type("The gate is blue")
    press(amal, "v")
    expect(pane(omar)).to_contain_text("Verified")
    press(omar, "Enter")  # the half-typed note has outlived the update
    expect(pane(amal)).to_contain_text("omar noted: The gate is blue")

    press(amal, "d")
    amal.keyboard.type("Boat 2\n")
    expect(pane(omar)).to_contain_text("Dispatched to Boat 2")
    press(omar, "r")
    expect(pane(amal)).to_contain_text("omar resolved it")
    omar.get_by_role("button", name="Undo").click()
    expect(pane(amal)).to_contain_text("Dispatched to Boat 2 at")

    press(amal, "j", "x")
    expect(texts(amal)).to_have_text([re.compile("Canal Road")])
    expect(pane(amal)).to_contain_text("amal dismissed it")
    press(amal, "o", "g", "h")
    expect(amal.locator(".card", has_text="Notes")).to_contain_text("The gate is blue")
    expect(amal.locator(".card", has_text="Boat 2")).to_contain_text("Mill Lane")


def test_the_list_keeps_still_under_the_pointer(site, visit):
    site.post("help at 1 Canal Road", "help at 2 Canal Road")
    page = visit(site.link("amal"))
    second = page.locator(".row", has_text="2 Canal Road")
    second.hover()
    before = second.bounding_box()
    site.post("trapped at 4 Mill Lane")
    site.client("omar").post("/api/incidents/1/resolve").raise_for_status()
    expect(page.get_by_role("button", name="1 new, 1 extreme")).to_be_visible()
    expect(page.locator(".rows .left")).to_have_count(1)
    assert second.bounding_box() == before
    page.mouse.move(0, 0)
    expect(texts(page)).to_have_text(["trapped at 4 Mill Lane", "help at 2 Canal Road"])


def test_a_long_queue_pages_and_survives_a_flood_of_changes(site, visit):
    site.post(*(f"help at house {number}" for number in range(60)))
    page = visit(site.link("amal"))
    expect(texts(page)).to_have_count(50)
    page.get_by_role("button", name="Show more").click()
    expect(texts(page)).to_have_count(60)
    site.stop()
    site.post(*(f"trapped at flat {number}" for number in range(520)))
    site.start()
    press(page, ".")
    page.mouse.move(0, 0)
    expect(texts(page).filter(has_text="trapped")).to_have_count(100)


def test_it_says_loudly_when_it_is_not_live_and_then_misses_nothing(site, visit):
    site.post("help at 1 Canal Road")
    page = visit(site.link("amal"))
    expect(page.locator(".pulse")).to_have_text("Live")
    page.evaluate(f"() => {{ {COUNT_TONES} }}")
    press(page, "j", "Escape")
    site.stop()
    expect(page.locator(".banner")).to_contain_text("No connection")
    expect(page).to_have_title(re.compile("OFFLINE"))
    site.post("trapped at 4 Mill Lane")
    site.start()
    expect(texts(page)).to_have_text(["trapped at 4 Mill Lane", "help at 1 Canal Road"])
    expect(page).to_have_title("(1) Tocsin")
    assert page.evaluate("window.tones") >= 4
    site.beat(heard_at=now() - timedelta(minutes=5))
    expect(page.locator(".banner")).to_contain_text("No posts are coming from bluesky")
    expect(page.locator(".pulse")).to_have_text("Not live")


def test_a_post_is_only_ever_text_in_its_own_direction(site, visit):
    hostile = "<img src=x onerror=alert(1)> trapped \u202e077 000 0142"
    site.post(hostile, url="javascript:alert(1)", author="<b>\u202eme", media=("data:text/html,x",))
    site.post("RT @someone: نحن محاصرين فوق السطح 091 000 0417", url="https://example.org/1")
    page = visit(site.link("amal"))
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    expect(texts(page)).to_have_count(2)
    press(page, "j")
    expect(pane(page).locator("blockquote")).to_have_text(hostile.replace("\u202e", ""))
    expect(pane(page).locator("img, a:not([href^='tel:'])")).to_have_count(0)
    assert "\u202e" not in page.locator("body").inner_text()
    press(page, "j")
    expect(pane(page).locator("blockquote .text")).to_have_attribute("dir", "rtl")
    expect(pane(page)).to_contain_text("Arabic, dialect: Libya")
    expect(pane(page).get_by_role("link", name="Open the original")).to_be_visible()
    press(page, "Shift+A")
    expect(page.locator(".rows")).not_to_contain_text("Libya")
    press(page, "a")
    page.get_by_role("dialog").wait_for()
    press(page, "f")
    expect(page.locator(".rows")).to_contain_text("dialect: Egypt")
    press(page, "Shift+A")
    expect(page.locator(".rows")).not_to_contain_text("Egypt")
    press(page, "b")
    expect(page.locator(".rows")).to_contain_text("dialect: Egypt")
    assert all(url.startswith(site.url) for url in asked)


def test_one_key_sets_the_regions_own_dialect_from_the_start(open_site, visit):
    site = open_site(DESK__COUNTRIES='["SD", "SS"]')
    site.post("أنا محاصر في البيت")
    page = visit(site.link("amal"))
    expect(texts(page)).to_have_count(1)
    press(page, "j")
    expect(pane(page)).to_contain_text("dialect: Libya")
    press(page, "b")
    expect(page.locator(".rows")).to_contain_text("dialect: Sudan")


def test_filters_live_in_the_address_and_export_and_copy_follow(site, visit):
    site.post("trapped අපේ ගෙදර", "bleeding badly", "help ଗାଁରେ", "warning: the bridge is out")
    page = visit(
        site.link("vera", "viewer"),
        timezone_id="Asia/Colombo",
        permissions=["clipboard-read", "clipboard-write"],
    )
    expect(texts(page)).to_have_count(3)
    press(page, "/")
    page.keyboard.type("ගෙදර\n")
    expect(texts(page)).to_have_text(["trapped අපේ ගෙදර"])
    page.get_by_role("button", name="Clear").click()
    page.locator("summary", has_text="Need").click()
    page.get_by_label("Medical").check()
    expect(page).to_have_url(f"{site.url}/?need=medical")
    page.reload()
    expect(texts(page)).to_have_text(["bleeding badly"])
    press(page, "e")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    saved = download.value.path().read_text("utf-8-sig")
    assert ("bleeding" in saved, "trapped" in saved, "+05:30" in saved) == (True, False, True)
    press(page, "j", "y")
    expect(page.locator(".toast")).to_contain_text("Copied")
    assert "bleeding badly" in page.evaluate("navigator.clipboard.readText()")
    expect(pane(page).get_by_role("button", name="Claim")).to_have_count(0)
    press(page, "g", "w")
    expect(texts(page)).to_have_text(["warning: the bridge is out"])


def test_incidents_are_merged_and_split(site, visit):
    site.post("trapped at 4 Mill Lane", "help my aunt on Mill Lane")
    page = visit(site.link("amal"))
    expect(texts(page)).to_have_count(2)
    press(page, "j", "j", "m")
    page.get_by_role("radio").check()
    press(page, "Enter")
    expect(texts(page)).to_have_text(["trapped at 4 Mill Lane"])
    expect(pane(page)).to_contain_text("Also posted as")
    press(page, "s")
    page.get_by_role("checkbox", name="my aunt").check()
    press(page, "Enter")
    page.mouse.move(0, 0)
    expect(texts(page)).to_have_count(2)


def test_on_a_phone_an_operator_signs_in_takes_a_report_and_claims_it(site, visit):
    accounts.add(site.database, "nimali", "operator", "a long password")
    page = visit(site.url, viewport={"width": 320, "height": 640}, is_mobile=True, has_touch=True)
    page.get_by_label("Name").fill("Nimali")
    page.get_by_label("Password").fill("a long password")
    page.get_by_role("button", name="Sign in").tap()
    page.get_by_role("button", name="Report").tap()
    page.get_by_label("What was said").fill("Two people on a wall by the mill")
    page.get_by_role("button", name="Close").tap()
    page.get_by_role("button", name="Report", exact=True).tap()
    expect(page.get_by_label("What was said")).to_have_value("Two people on a wall by the mill")
    page.get_by_label("3 Extreme").check()
    page.get_by_role("button", name="File the report").tap()
    page.locator(".row", has_text="Two people").tap()
    pane(page).get_by_role("button", name="Claim").tap()
    expect(pane(page)).to_contain_text("Claimed by you")
    assert page.evaluate("document.body.scrollWidth") == 320
    page.go_back()
    expect(page.locator(".row")).to_be_visible()
    with site.database.write() as connection:
        users.revoke_all(connection, "nimali", ["session"])
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()


def test_a_dispatch_leaves_the_queue_and_asks_for_a_follow_up(open_site, visit):
    site = open_site(DESK__FOLLOW_UP_MINUTES=0.001)
    site.post("trapped at 4 Mill Lane")
    client = site.client("omar")
    client.post("/api/incidents/1/dispatch", json={"to": "Boat 2"}).raise_for_status()
    page = visit(site.link("amal"))
    expect(page.get_by_text("No urgent incident is open")).to_be_visible()
    page.get_by_role("link", name="1 to follow up").click()
    expect(page.locator(".row")).to_contain_text("Follow up Boat 2")
    press(page, "j", "f")
    page.get_by_label("What is the news?").fill("Ten minutes away")
    page.get_by_label("Remind us after").fill("30")
    press(page, "Enter")
    wait_for(lambda: not client.get("/api/incidents/1").json()["incident"]["follow_up_due"])
