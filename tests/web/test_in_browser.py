"""Each action, in Chromium, on a dashboard that is mounted under a prefix."""

from datetime import UTC, datetime

import pytest
from selenium.webdriver import ActionChains, Keys

from celery_mongo_beat.web.formats import link
from tests.web.conftest import PREFIX, TOKEN

HOSTILE = """../</title><img src=x onerror="window.hit=1">'{{7*7}} ?a=1&b#c%2F 日本"""
FIRST_OF_JANUARY = "0 9 1 1 *"


@pytest.fixture
def visit(browser, site):
    return lambda page, name=None: browser.get(site + link(page, app="shop", name=name))


def test_without_the_token_nothing_shows_until_it_is_typed(stranger, site, schedules):
    schedules.add("payroll", task="pay")
    stranger.get(f"{site}schedules?app=shop")
    assert "payroll" not in stranger.page_source
    stranger.fill(token="a guess")
    stranger.follow("Sign in")
    assert "That is not the token" in stranger.text()

    stranger.fill(token=TOKEN)
    stranger.follow("Sign in")
    assert "payroll" in stranger.text("#schedules")

    stranger.follow("Sign out")
    stranger.get(f"{site}schedules?app=shop")
    assert "payroll" not in stranger.page_source


def test_the_printed_address_signs_in_and_leaves_no_token_behind(browser, site):
    assert browser.current_url == site
    cookies = browser.get_cookies()
    assert {(c["httpOnly"], c["sameSite"], c["path"]) for c in cookies} == {(True, "Lax", PREFIX)}
    assert TOKEN not in str(cookies) + browser.page_source


def test_pause_with_a_reason_by_keyboard_and_resume(browser, visit, schedules):
    schedules.add("report", task="build", every="1h")
    visit("schedule", "report")
    for _ in range(20):
        ActionChains(browser).send_keys(Keys.TAB).perform()
        if browser.switch_to.active_element.text == "Pause":
            break
    ActionChains(browser).send_keys(Keys.ENTER).perform()
    browser.wait_for_text("Reason", ".menu:has(input:focus)")
    browser.leave_by(ActionChains(browser).send_keys("Bank is down", Keys.ENTER).perform)
    assert "Bank is down" in browser.text("#paused")
    assert schedules.get("report").pause_reason == "Bank is down"

    browser.follow("Resume")
    assert schedules.get("report").state == "active"


def test_run_now(browser, visit, schedules):
    schedules.add("report", task="build")
    visit("schedule", "report")
    browser.follow("Run now")
    assert "1 waiting" in browser.text()
    browser.refresh()
    assert schedules.get("report").pending == 1


def test_backfill_lists_the_slots_before_it_runs_them(browser, visit, schedules):
    schedules.add("report", task="build", cron="0 9 * * *", timezone="Europe/Berlin")
    visit("schedule", "report")
    browser.follow("Backfill")
    browser.fill(start="2024-03-01", end="2024-03-03")
    browser.follow("List the slots")
    assert "Sat 2 Mar 2024, 09:00:00 CET" in browser.text("#slots")
    assert schedules.get("report").pending == 0
    browser.follow("Run 3 slots")
    assert schedules.get("report").pending == 3


def test_reset(browser, visit, schedules, database):
    schedules.add("report", task="build", every="1h")
    now = datetime.now(UTC)
    fault = {"message": "the broker refused it", "since": now, "retry_at": now}
    database.celery_beat_schedules.update_one({}, {"$set": {"fault": fault, "state": "error"}})
    visit("schedule", "report")
    assert "the broker refused it" in browser.text("#error")
    browser.follow("Reset")
    assert schedules.get("report").state == "active"


def test_create_previews_while_typing_and_keeps_a_refused_form(browser, visit, schedules):
    visit("schedules")
    browser.follow("New schedule")
    browser.fill(when=FIRST_OF_JANUARY, timezone="Asia/Tokyo")
    browser.wait_for_text("09:00:00 JST", "#preview")
    assert schedules.count() == 0

    browser.fill(name="greet", task="mail", args="[1,")
    browser.follow("Create")
    assert "not valid JSON" in browser.text("#args-hint")
    browser.fill(args="[1]")
    browser.follow("Create")
    assert schedules.get("greet").definition == {
        "task": "mail",
        "cron": FIRST_OF_JANUARY,
        "timezone": "Asia/Tokyo",
        "args": [1],
    }


def test_edit_changes_only_what_was_edited(browser, visit, schedules):
    schedules.add("next", task="mail")
    before = schedules.add(
        "report",
        task="build",
        description="\n two\r\nlines ",
        cron=["0 9 * * *", "0 18 * * *"],
        kwargs={"since": datetime(2024, 1, 1, tzinfo=UTC), "ratio": 1.0, "id": 2**70},
        options={"expires": 60},
        triggers={"extra": {"every": "1d"}},
        then=["next"],
    ).definition
    visit("schedule", "report")
    browser.follow("Edit")
    schedules.update("report", jitter="5s")  # someone else, while the form is open
    browser.fill(group="reports")
    browser.follow("Save")
    assert schedules.get("report").definition == before | {"group": "reports", "jitter": "5s"}


def test_delete_asks_first(browser, visit, schedules):
    schedules.add("report", task="build")
    visit("schedule", "report")
    browser.follow("Delete")
    assert schedules.count() == 1
    browser.follow("Delete schedule")
    assert schedules.count() == 0
    assert "no schedules yet" in browser.text()


def test_search(browser, visit, schedules):
    schedules.add_many({name: {"task": "build"} for name in ("report", "invoice")})
    visit("schedules")
    browser.fill(search="VOI")
    browser.follow("Filter")
    assert browser.text("#schedules tbody .name") == "invoice"
    assert "report" not in browser.text("#schedules")


@pytest.mark.parametrize("name", [HOSTILE, ".."])
def test_a_hostile_name_stays_text_and_can_be_acted_on(browser, visit, schedules, name):
    keys = dict.fromkeys(("task", "group", "queue", "description"), f"</textarea>{HOSTILE}")
    schedules.add(name, every="1h", kwargs={HOSTILE: HOSTILE}, **keys)
    visit("schedules")
    for label in (name, "Run now", "Backfill", "Cancel", "Edit", "Save", "Delete"):
        browser.follow(label)
        assert name in browser.title
        assert not browser.execute_script("return window.hit || document.querySelector('main img')")
    assert schedules.get(name).pending == 1
    browser.follow("Delete schedule")
    assert schedules.count() == 0


@pytest.mark.parametrize("width", [340, 900])
def test_no_page_scrolls_sideways(browser, visit, schedules, width):
    name = "long" * 100
    schedules.add(name, task=name, queue=name, group=name, every="1h", args=[name])
    browser.imitate(width=width)
    for page in ("", "schedules", "schedule", "runs", "edit", "backfill", "delete"):
        visit(page, name)
        spare = "const e = document.documentElement; return e.clientWidth - e.scrollWidth"
        assert browser.execute_script(spare) == 0, page


def test_colours_follow_the_system(browser):
    def brightness(scheme):
        browser.imitate(scheme=scheme)
        colour = browser.one("body").value_of_css_property("background-color")
        return int(colour.partition("(")[2].partition(",")[0])

    assert brightness("dark") < 50 < 200 < brightness("light")
