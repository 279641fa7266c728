"""The views beside the queue, in Chromium."""

import re
from pathlib import Path

from playwright.sync_api import expect
from servers import free_port, wait_for

from tocsin.core.post import now
from tocsin.core.retraining import Check, Run
from tocsin.storage.desk import summary
from tocsin.storage.models import ModelStore
from tocsin.storage.sources import SourceStore


def test_one_key_corrects_a_post_that_was_not_flagged(site, visit):
    site.post("the water is at our chins", "a calm evening")
    client, page = site.client("omar"), visit(site.link("amal").replace("/#", "/?view=posts#"))
    page.locator(".row", has_text="chins").click()
    for key in ("3", "Shift+R", "Shift+M", "Shift+S", "Shift+S"):
        page.keyboard.press(key)

    def labels():
        return [(one["level"], one["needs"]) for one in client.get("/api/incidents").json()["items"]]

    expect(page.locator(".toast")).to_contain_text("Removed the need: Shelter")
    assert labels() == [(3, ["rescue", "medical"])]
    for _ in range(5):
        page.keyboard.press("u")
    wait_for(lambda: labels() == [])
    expect(page.get_by_role("button", name="0 Not urgent")).to_have_attribute("aria-pressed", "true")


def test_review_moves_on_after_each_level(site, visit):
    site.post("help at 1 Canal Road", "help at 2 Canal Road")
    client = site.client("omar")
    wait_for(lambda: len(client.get("/api/review").json()) == 2)
    page = visit(site.link("amal").replace("/#", "/?view=review#"))
    expect(page.locator(".row")).to_have_count(2)
    for key in "j20":
        page.keyboard.press(key)
    wait_for(lambda: client.get("/api/review").json() == [])
    assert sorted(post["level"] for post in client.get("/api/posts").json()["items"]) == [0, 2]


def test_an_unsure_pin_is_shown_as_unsure_and_can_be_moved(open_site, visit):
    tiles = f"http://127.0.0.1:{free_port()}"
    site = open_site(DESK__COUNTRIES='["LK"]', CONSOLE__TILES=tiles + "/{z}/{x}/{y}.png")
    site.post("trapped on a roof in Galle, on the way from Jaffna")
    page = visit(site.link("amal"))
    picture = Path(__file__).parents[2] / "web" / "static" / "icon.svg"
    page.route(f"{tiles}/**", lambda route: route.fulfill(path=picture))
    with (
        page.expect_response(re.compile(rf"{tiles}/\d+/\d+/\d+\.png")),
        page.expect_response("**/outlines.json") as ground,
    ):
        page.get_by_role("link", name="Map").click()
    assert ground.value.ok
    page.get_by_role("button", name=re.compile("#1, Extreme.*unsure place")).click()
    client = site.client("omar")
    before = client.get("/api/incidents/1").json()["incident"]["place"]
    page.get_by_role("button", name="Move").click()
    page.get_by_label("Latitude, longitude").fill("somewhere")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Give the latitude")
    page.get_by_role("dialog").locator("canvas").press("ArrowUp")
    page.get_by_label("Name of the place").fill("The old mill")
    page.get_by_role("button", name="Put the pin here").click()
    expect(page.locator("button.pin")).to_have_attribute("title", re.compile("The old mill"))
    expect(page.locator("button.pin.unsure")).to_have_count(0)
    place = client.get("/api/incidents/1").json()["incident"]["place"]
    assert (place["lat"] > before["lat"], place["origin"]) == (True, "operator")


def test_trends_follow_the_filter_and_say_when_they_are_cut_short(site, visit, monkeypatch):
    monkeypatch.setattr(summary, "MOST_CHARTED", 2)
    site.post("trapped by the bridge", "a calm bridge", "a calm day", "a calm night")
    client = site.client("omar")
    wait_for(lambda: not client.get("/api/posts?q=calm").json()["unindexed"])
    page = visit(site.link("amal").replace("/#", "/?view=trends&hours=6#"))
    expect(page.get_by_role("img", name="Posts: 4 in all")).to_be_visible()
    page.get_by_role("searchbox").fill("trapped")
    expect(page.get_by_role("img", name="Posts: 1 in all")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("Too many posts match")
    page.get_by_role("searchbox").fill("calm")
    expect(page.get_by_role("img", name="Posts: 2 in all")).to_be_visible()
    expect(page.locator("main")).to_contain_text("Too many posts match")
    page.get_by_role("button", name="Clear").click()
    expect(page.get_by_role("img", name="Posts: 4 in all")).to_be_visible()
    expect(page.get_by_role("button", name="6 h")).to_have_attribute("aria-pressed", "true")


def test_an_admin_sees_trends_and_training_and_sets_keywords(site, visit):
    site.post("trapped", "help", "calm")
    check = Check(
        name="average precision", rows=120, serving=0.7, candidate=0.78, low=0.02, floor=0, passed=True
    )
    times = {"started_at": now(), "ended_at": now()}
    run = Run(
        model="urgency",
        verdict="promoted",
        reason="It is better.",
        counts={"corrections": 240},
        checks=(check,),
        **times,
    )
    ModelStore(site.database).record(run)
    page = visit(site.link("root", "admin"))
    page.get_by_role("link", name="Trends").click()
    expect(page.get_by_role("img", name="Posts: 3 in all")).to_be_visible()
    expect(page.get_by_role("img", name="Rescue: 1 in all")).to_be_visible()
    page.get_by_role("link", name="System").click()
    expect(page.locator(".run")).to_contain_text(re.compile(r"Promoted.*Corrections: 240.*70\.0.*78\.0"))
    page.get_by_label("One word or phrase a line").fill("سيول\nflash flood\n")
    page.get_by_role("button", name="Save").click()
    wait_for(lambda: SourceStore(site.database).keywords() == ["سيول", "flash flood"])
