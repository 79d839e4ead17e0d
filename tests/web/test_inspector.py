import json
import shutil

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from backscroll.settings import Settings
from infra.harness.model_server import ANY, Hold, ModelServer
from tests.support.conversation import said
from tests.support.http_server import http_server
from tests.support.servers import required
from tests.web.replies import result

VIM, HELIX, RULE = "My favourite editor is Vim.", "My favourite editor is Helix.", "Always tag the release."
CHAT = [
    said("Bo", "Which editor do you use?", "2026-01-05T09:00", sessionId="january"),
    said("Ana", VIM, "2026-01-05T09:01", sessionId="january", url="https://chat.example/1"),
    said("Bo", RULE, "2026-01-05T09:02", sessionId="january"),
    said("Ana", HELIX, "2026-02-05T09:00", sessionId="february"),
]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with required("Chromium"):
        if not (chromium := shutil.which("chromium")):
            raise FileNotFoundError("it is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def page(browser):
    """Fails the test if the page throws, or asks another server for anything."""
    page = browser.new_page()
    thrown, asked = [], set()
    page.on("pageerror", lambda error: thrown.append(error))
    page.on("request", lambda request: asked.add(httpx.URL(request.url).netloc))
    yield page
    page.close()
    assert (thrown, len(asked)) == ([], 1)


def operate(url, operation, namespace, profile="team", **fields):
    place, token = {"namespace": namespace, "profile": profile}, {"Authorization": "Bearer admin"}
    route = f"{url}/v1/operations/{operation}"
    return result(httpx.post(route, params=place, json=fields, headers=token, trust_env=False, timeout=60))


def visit(page, url, namespace, messages=CHAT, profile="team"):
    operate(url, "ingest", namespace, profile, messages=messages)
    operate(url, "flush", namespace, profile)
    page.goto(f"{url}/#namespace={namespace}")


@pytest.fixture
def team(page, url, name):
    visit(page, url, name)
    expect(page.locator("#count-pending dd")).to_have_text("0")
    expect(listed(page)).to_have_text([HELIX, RULE])
    return page


def listed(page):
    return page.locator("#memories .stored")


def ask(page, question):
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")


def press(page, name, within="body"):
    page.locator(within).get_by_role("button", name=name).click()


def tab_to(page, text):
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.locator("button:focus", has_text=text).count():
            return page.keyboard.press("Enter")
    raise AssertionError(f"Tab does not reach {text}")


def test_a_question_shows_its_answer_and_the_channels_that_found_the_evidence(team):
    ask(team, "What is Ana's favourite editor?")
    expect(team.locator("#answer")).to_contain_text("Helix")
    best = team.locator("#evidence .row").first
    expect(best).to_contain_text("cited")
    expect(best).to_contain_text("Topic key #")
    best.click()
    expect(team.locator(".statement")).to_have_text(HELIX)


def test_memories_are_filtered_by_type_status_and_session(team):
    team.get_by_label("Type").select_option("fact")
    expect(listed(team)).to_have_text([HELIX])
    team.locator("#state").select_option("all")
    expect(listed(team)).to_have_text([HELIX, VIM])
    team.get_by_label("Session").fill("january")
    expect(listed(team)).to_have_text([VIM])
    team.get_by_label("Session").fill("march")
    expect(team.get_by_text("No memories match.")).to_be_visible()


def test_a_memory_shows_its_versions_and_its_source_in_context(team):
    press(team, HELIX)
    expect(team.locator(".timeline .stored")).to_have_text([VIM, HELIX])
    press(team, VIM, ".timeline")
    expect(team.locator(".conversation .stored")).to_have_text(["Which editor do you use?", VIM, RULE])
    expect(team.locator(".conversation [aria-current] .stored")).to_have_text(VIM)
    expect(team.get_by_role("link")).to_have_attribute("href", "https://chat.example/1")


def test_a_memory_is_forgotten_by_keyboard_alone(team, url, name):
    tab_to(team, RULE)
    expect(team.locator(".statement")).to_have_text(RULE)
    team.keyboard.press("Escape")
    expect(team.locator("#memories .row", has_text=RULE)).to_be_focused()
    team.keyboard.press("Enter")
    expect(team.locator(".statement")).to_be_visible()
    tab_to(team, "Forget")
    tab_to(team, "Forget")
    expect(listed(team)).to_have_text([HELIX])
    assert [m["content"] for m in operate(url, "list", name, status="forgotten")["memories"]] == [RULE]


def test_a_memory_is_deleted_only_once_that_is_confirmed(team, url, name):
    press(team, HELIX)
    press(team, "Delete")
    press(team, "Cancel")
    assert operate(url, "status", name)["messages"] == 4
    press(team, "Delete")
    press(team, "Delete", "#confirm")
    expect(listed(team)).to_have_text([RULE, VIM])
    expect(team.locator("#count-messages dd")).to_have_text("3")


def test_another_profile_is_picked_and_its_long_list_is_paged(team, url, name):
    runs = [said("Bo", f"I ran {km} km yesterday.") for km in range(2, 27)]
    operate(url, "ingest", name, "..", messages=runs)
    operate(url, "flush", name, "..")
    team.goto(f"{url}/#namespace={name}&profile=team")
    expect(team.locator("#profile option")).to_have_count(2)
    ask(team, "What is Ana's favourite editor?")
    team.locator("#profile").select_option("..")
    expect(team.locator("#count-memories dd")).to_have_text("25")
    expect(team.locator("#evidence")).to_be_empty()
    press(team, "Show more")
    expect(listed(team)).to_have_count(25)


def test_stored_markup_is_shown_as_text(page, url, name):
    markup = "<img src=x onerror=alert(1)><b id=injected>"
    text = f"Our banner is {markup} in the footer."
    operate(url, "remember", name, markup, content=text, author=markup, sessionId=markup)
    visit(page, url, name, [said("Bo", RULE, url="javascript:alert(1)")], markup)
    expect(listed(page)).to_have_text([text, RULE])
    press(page, RULE)
    expect(page.locator(".conversation")).to_be_visible()
    expect(page.locator("a")).to_have_count(0)
    press(page, "Close")
    ask(page, "What is our banner?")
    expect(page.locator("#answer")).to_contain_text(markup)
    listed(page).first.click()
    expect(page.locator(".conversation")).to_contain_text(text)
    expect(page.locator("#injected, img[src=x]")).to_have_count(0)


def test_it_fits_a_phone_and_follows_dark_mode(page, url, name):
    page.set_viewport_size({"width": 340, "height": 700})
    visit(page, url, name, [said("A" * 200, f"Our banner is {'x' * 150}.", sessionId="s" * 200)], "p" * 200)
    expect(listed(page)).to_have_count(1)
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    listed(page).click()
    expect(page.locator(".conversation")).to_be_visible()
    assert page.locator("#detail").evaluate("dialog => dialog.scrollWidth") <= 340

    def lightest():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return max(json.loads(f"[{colour[4:-1]}]"))

    assert lightest() > 200
    page.emulate_media(color_scheme="dark")
    assert lightest() < 50


def test_it_asks_for_a_token_and_offers_a_reader_no_changes(page, locked_url):
    visit(page, locked_url, "acme")
    page.goto(locked_url)
    page.get_by_label("Token").fill("wrong")
    press(page, "Sign in")
    expect(page.get_by_text("does not accept that token")).to_be_visible()
    page.get_by_label("Token").fill("acme-reader")
    press(page, "Sign in")
    expect(page.locator("#namespace option")).to_have_text(["acme"])
    press(page, HELIX)
    expect(page.locator(".timeline")).to_be_visible()
    expect(page.locator("#detail .actions")).to_have_count(0)
    press(page, "Close")
    press(page, "Sign out")
    expect(page.get_by_label("Token")).to_be_visible()


def test_an_empty_namespace_says_how_to_begin(page, url, name):
    page.goto(f"{url}/#namespace={name}")
    expect(page.get_by_text("backscroll ingest")).to_be_visible()


def test_pending_and_failed_work_is_shown_and_can_be_retried(page):
    with ModelServer() as model, http_server(settings=Settings.load(**model.settings)) as url:
        hold = Hold(then="not JSON")
        model.always(ANY, hold)
        visit(page, url, "default", [CHAT[1]])
        expect(page.locator("#count-pending.some")).to_be_visible()
        hold.release()
        expect(page.locator("#count-failed dd")).to_have_text("1")
        model.behave()
        press(page, "Retry failed work")
        expect(listed(page)).to_contain_text(["Vim"])
        expect(page.locator("#trouble")).to_be_hidden()
