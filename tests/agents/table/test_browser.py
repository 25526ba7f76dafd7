"""The page in a real browser: at a phone's width, unless a test says otherwise."""

import os
import random
import re
import resource
import shutil
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest
from playing import TESTS
from playwright.sync_api import expect, sync_playwright
from visitors import EXPERIMENT

from benchmarks.experiment import Server
from coop_agents.table.experiment.database import opened
from coop_agents.table.experiment.records import read_records
from coop_agents.table.server import MAX_CONNECTIONS
from coop_envs.replay import Replay

pytestmark = pytest.mark.slow
expect.set_options(timeout=30_000)

FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
FLAGS += ["--no-first-run", "--disable-quic", "--disable-gpu"]
SCRIPTED, ADAPTIVE = "0", "1"  # among the agents of `tables`
FRIEND, AGREE, DECLINE = "friend", "I agree to take part", "I do not agree"
SKIP = "Skip the lesson"
NOT_STORED = "nothing about you is stored"
PHONE, DESKTOP = {"width": 360, "height": 700}, {"width": 1280, "height": 800}
NO_PAUSES = """const wait = setTimeout, shorter = {300: 0, 700: 200, 1100: 0, 1500: 300};
window.setTimeout = (then, ms) => wait(then, shorter[ms] ?? ms);"""
NO_STORAGE = "Object.defineProperty(window, 'localStorage', {get() { throw Error('denied') }});"
SAFARI_15 = """delete AbortSignal.timeout; delete Array.prototype.at; delete Object.hasOwn;
delete Array.prototype.findLast; delete window.structuredClone;
delete HTMLDialogElement.prototype.showModal; delete HTMLDialogElement.prototype.close;"""
# A round trip for each click would take most of the tests' time. In haste, it discards its hands.
CLICK_TO_THE_END = """async (inHaste) => {
  for (let clicks = 0; !document.querySelector(".ending:not(.paused)"); ) {
    document.querySelector(".paused button")?.click();
    const table = document.querySelector(".table[data-at]");
    const offered = table?.querySelectorAll(".marked, .choice") ?? [];
    const hasty = inHaste && table?.querySelector(".choice");
    (hasty || offered[clicks++ % offered.length])?.click();
    do await new Promise((resolve) => setTimeout(resolve, 10));
    while (offered.length && table.isConnected);
    if (document.documentElement.scrollWidth > innerWidth) throw Error("wider than the phone");
  }
}"""
SKIP_TO_THE_QUESTIONS = """async () => {
  const { ask } = await import("./page/server.js");
  for (let screen = await ask("screen"); screen.screen !== "questions"; ) {
    let action = screen.choices ?? null;
    while (action?.options) action = Object.values(action.options).pop();
    screen = await ask(screen.choices ? "move" : "next", { at: screen.at, action });
  }
}"""
CHOICE_NEAR = """([x, y]) => [0, -12, 12, -28]
  .flatMap((dy) => [0, -12, 12].map((dx) => [x + dx, y + dy]))
  .find((point) => document.elementFromPoint(...point).closest(".choice"))"""


def program(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"there is no {names[0]} on PATH")
    return path


@pytest.fixture(scope="module")
def browser():
    path = program("chromium", "chromium-browser")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield browser
        browser.close()


@contextmanager
def open_files(limit):
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


@contextmanager
def serving(*arguments):
    server = Server(*arguments)
    with open_files(1024):  # as in most shells
        server.start()
    server.url = f"http://127.0.0.1:{server.port}/"
    try:
        yield server
    finally:
        server.kill()


@contextmanager
def experiment(folder, text):
    (folder / "experiment.toml").write_text(text, "utf-8")
    with serving(folder / "experiment.toml", "--out", folder / "data") as server:
        server.data = folder / "data"
        yield server


def records_of(server):
    with opened(server.data) as database:
        return read_records(database)


def is_stored(server, name):
    return name in [who["participant"] for who in records_of(server).participants]


@pytest.fixture(scope="module")
def tables():
    with serving("--agent", "scripted", "--agent", "adaptive") as server:
        yield server


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    text = EXPERIMENT.replace("scale = 5", "scale = 5, optional = true")
    text = text.replace("# Agree?", r"# Agree?\n| Task | Pay |\n|---|--:|\n| cards | £3 |")
    with experiment(tmp_path_factory.mktemp("study"), text) as server:
        yield server


@pytest.fixture(scope="module")
def recruiter():
    """A stand-in for the recruiting site: a page with its `link`, and a list of who came back."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.paths.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(f"<h1>Recruiter</h1><a href='{site.link}'>Begin</a>".encode())

        def log_message(self, *message):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.url, site.paths = f"http://127.0.0.1:{site.server_port}/", []
        threading.Thread(target=site.serve_forever).start()
        yield site
        site.shutdown()


@pytest.fixture(scope="module")
def example(tmp_path_factory, recruiter):
    text = (TESTS.parent / "examples/experiment.toml").read_text("utf-8")
    text = text.replace("https://app.prolific.com/submissions/complete?", recruiter.url + "{id}?")
    text = text.replace("rounds = 2", "rounds = 1")
    with experiment(tmp_path_factory.mktemp("example"), text) as server:
        yield server


@contextmanager
def behind_caddy(folder, server, routes=""):
    """The manual's Caddyfile, on plain HTTP and 127.0.0.1. Its log is in `folder`."""
    manual = (TESTS.parent / "docs/experiments.md").read_text("utf-8")
    [text] = re.findall(r"```caddyfile\n(.*?)```", manual, re.DOTALL)
    [line] = re.findall(r"^caddy (.*)", manual, re.MULTILINE)
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"http://127.0.0.1:{free.getsockname()[1]}"
    text = text.replace("study.example.org {", f"{url} {{\nbind 127.0.0.1\n{routes}")
    assert "admin off" in text and "example.org" not in text  # or it would ask for a certificate
    (folder / "Caddyfile").write_text(text.replace(":8000", f":{server.port}"))
    command, log = [program("caddy"), *line.split()], folder / "caddy.log"
    with log.open("w") as file:
        caddy = subprocess.Popen(
            command, cwd=folder, env={"HOME": str(folder)}, stdout=file, stderr=file
        )
    try:
        while "serving initial configuration" not in log.read_text():
            assert caddy.poll() is None, log.read_text()
            time.sleep(0.05)
        yield url + "/"
    finally:
        caddy.kill()
        caddy.wait()


@pytest.fixture
def visit(browser):
    """Opens a page, in a browser of its own or `beside` another as a second tab.

    It may neither fail nor fetch from elsewhere.
    """
    contexts, faults = [], []

    def opened(url, script="", size=PHONE, beside=None):
        if beside is None:
            contexts.append(
                browser.new_context(viewport=size, reduced_motion="reduce", has_touch=size == PHONE)
            )
        page = (beside.context if beside else contexts[-1]).new_page()
        page.set_default_timeout(120_000)  # the first game may have to be compiled
        page.add_init_script(NO_PAUSES + script)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
        page.goto(url)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not faults


def click(page, *texts):
    """Each as a gesture of its own. Any key ends one, which is quicker than a pause."""
    for text in texts:
        page.keyboard.press("Shift")
        page.get_by_text(text, exact=True).click()


def choose(page, title, version, partner, rounds=1):
    click(page, title, version)
    page.check(f"[name=rounds][value='{rounds}']")
    page.wait_for_selector(".primary:enabled")
    page.select_option("select", partner)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def sit_down(page, *choices):
    choose(page, *choices)
    is_guided = choices[:2] == ("Follow the Leader", "Standard")
    click(page, "Deal the cards", SKIP if is_guided else "Let's play")
    page.wait_for_selector(".table[data-at]:has-text('Round 1')")
    return page


# Open tables.


@pytest.mark.parametrize(
    ("title", "version", "partner", "rounds", "script"),
    [
        pytest.param("Fairy Garden", "Mini", SCRIPTED, 3, SAFARI_15, id="garden"),
        pytest.param("Follow the Leader", "Standard", ADAPTIVE, 1, "", id="leader"),
    ],
)
def test_a_match_is_played_stepped_through_and_downloaded(
    visit, tables, title, version, partner, rounds, script
):
    page, lengths = sit_down(visit(tables.url, script), title, version, partner, rounds), []
    for round in range(1, rounds + 1):
        expect(page.locator("header")).to_contain_text(f"Round {round} of")
        page.evaluate(CLICK_TO_THE_END, round > 1)
        lengths.append(int(page.get_attribute("#step", "max")))
        if round < rounds:
            click(page, "Next round")
    assert page.locator(".meanings tr").count() == (7 if partner == ADAPTIVE else 0)
    for round, steps in enumerate(lengths, 1):
        page.keyboard.press("Shift")
        with page.expect_download() as download:
            page.click(f"#download-{round}")
        assert len(Replay.load(download.value.path()).actions) == steps
    page.click("#step-back")
    for _ in range(2):  # the stepper is meant to be pressed again and again
        page.keyboard.press("Enter")
    expect(page.locator(".stepper")).to_contain_text(f"Step {max(steps - 3, 0)} of {steps}")


def test_a_game_is_set_up_and_played_by_keyboard_alone(visit, tables):
    page, chance = visit(tables.url), random.Random(0)
    page.wait_for_selector(".primary:enabled")
    for key in ["Tab", "ArrowRight", "Tab", "ArrowLeft"]:  # the second game, in its last version
        page.keyboard.press(key)
    page.wait_for_selector(".primary:enabled")
    page.keyboard.press("Enter")
    page.wait_for_selector("dialog[open]")
    page.keyboard.press("Escape")
    page.wait_for_selector(".marked:focus")
    assert (page.title(), page.locator(".parade .piece").count()) == ("Frosty Parade", 4)
    for key, picked in [("Enter", 1), ("Escape", 0)]:
        page.keyboard.press(key)
        assert page.locator(".hand .picked").count() == picked
    while (table := page.wait_for_selector(".table[data-at]")).query_selector(".ending") is None:
        page.keyboard.press(chance.choice(["ArrowRight", "Shift"]))
        page.keyboard.press("Enter")
        page.wait_for_function("(table) => !table.isConnected", arg=table)
    page.keyboard.press("Shift")
    page.keyboard.press("Enter")
    expect(page.locator("header")).to_contain_text("Round 2 of 3")


def press(page, selector):
    """By the keyboard alone."""
    page.wait_for_selector(selector)
    for _ in range(12):
        if page.locator(f"{selector}:focus").count():
            return page.keyboard.press("Enter")
        page.keyboard.press("ArrowRight")
    pytest.fail(f"the arrow keys do not reach {selector}")


def test_the_lesson_is_played_by_keyboard_and_a_code_is_cracked(visit):
    with serving() as server:
        page = visit(server.url)
        click(page, "Follow the Leader")
        expect(page.locator("select option").first).to_contain_text("Pupil", timeout=120_000)
        page.check("[name=rounds][value='1']")
        click(page, "Crack a code: Easy", "Deal the cards")
        for said, choices in [
            ("only you see the tile", [".choice:has-text('Bell')"]),
            ("played kid 3", [".marked[data-target='card 6']", ".choice:has-text('Invite')"]),
            ("Which word", [".choice:has-text('Moon')"]),
            ("when you said Bell", [".choice:has-text('Bell')"]),
            ("Robot says Bell", [".marked[data-target='card 3']", ".choice:has-text('forward')"]),
        ]:
            expect(page.locator(".coach")).to_contain_text(said, timeout=120_000)
            assert page.locator(".tile.face-down").count() == (said == "Robot says Bell")
            for choice in choices:
                page.keyboard.press("Shift")
                press(page, choice)
        expect(page.locator(".notebook [data-word=Bell]")).to_contain_text("kid 3? 2 of 2")
        expect(page.locator(".recap")).to_contain_text("✓ You did so")
        page.keyboard.press("Shift")
        press(page, ".prompt .primary")
        expect(page.locator("header")).to_contain_text("Round 1 of 1")
        assert page.locator(".notebook .entry").count() == 0
        page.evaluate(CLICK_TO_THE_END, False)
        kids = re.findall(r"answer with kid (\d)", page.inner_text(".meanings"))
        assert sorted(kids) == list("123456")
        expect(page.locator(".programs tr")).to_have_count(5, timeout=300_000)
        assert page.inner_text(".programs").count("A program") == 3
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_follower_sees_the_tile_only_when_stepping_through_the_finished_game(visit, tables):
    host = sit_down(visit(tables.url), "Follow the Leader", "Standard", FRIEND)
    follower = visit(host.locator(".invitation input").input_value())
    click(follower, "Take a seat", SKIP)
    expect(follower.locator("header")).to_contain_text("Round 1")
    expect(follower.locator(".tile")).to_have_text("Only the leader sees the tile")
    tile = host.get_attribute(".tile", "aria-label")
    host.evaluate(f"() => {{ ({CLICK_TO_THE_END})(true) }}")
    follower.evaluate(CLICK_TO_THE_END, True)
    follower.fill("#step", "2")  # the leader has discarded, and said a word
    assert follower.get_attribute(".tile", "aria-label") == tile
    expect(follower.locator(".ending .verdict")).to_contain_text("You chose to discard")


def strike(page, device, point, moment):
    """A real click, tap or Enter. It carries its own time, so a slow machine changes nothing."""
    x, y = point
    if device == "mouse":
        kind, types = "Mouse", ["mousePressed", "mouseReleased"]
        fields = [{"x": x, "y": y, "button": "left", "clickCount": 1}] * 2
    elif device == "touch":
        kind, types = "Touch", ["touchStart", "touchEnd"]
        fields = [{"touchPoints": [{"x": x, "y": y}]}, {"touchPoints": []}]
    else:
        kind, types = "Key", ["keyDown", "keyUp"]
        fields = [{"key": "Enter", "text": "\r", "windowsVirtualKeyCode": 13}] * 2
    session = page.context.new_cdp_session(page)
    for type, own in zip(types, fields, strict=True):
        session.send(f"Input.dispatch{kind}Event", own | {"type": type, "timestamp": moment})
    page.wait_for_timeout(100)


@pytest.mark.parametrize(("device", "size"), [("mouse", DESKTOP), ("touch", PHONE), ("key", PHONE)])
def test_one_gesture_is_one_choice(visit, tables, device, size):
    page = sit_down(visit(tables.url, size=size), "Follow the Leader", "Standard", SCRIPTED)
    moves = []
    page.on("request", lambda sent: sent.url.endswith("/move") and moves.append(sent))

    def double(first, then):
        """Returns the point at which a choice has appeared, and the time of the last strike."""
        button = page.get_by_role("button", name=first)
        button.scroll_into_view_if_needed()
        button.focus()
        page.keyboard.press("Shift")
        box, began = button.bounding_box(), time.time()
        point = box["x"] + box["width"] / 3, box["y"] + box["height"] / 2
        strike(page, device, point, began)
        expect(page.locator("#asked")).to_contain_text(then)
        point = page.evaluate(CHOICE_NEAR, point)
        for gap in (0.2, 0.68):  # the second is 0.48 s after the first
            strike(page, device, point, began + gap)
        return point, began + gap

    double("Discard my hand", "Throw away all your cards?")
    assert not moves
    page.keyboard.press("Escape")
    page.locator(".hand .marked:not([data-target='card wild'])").first.dblclick()
    assert page.locator(".hand .picked").count() == 1
    point, moment = double("Invite Scripted", "Say a word")
    assert len(moves) == 1
    strike(page, device, point, moment + 1)  # and a later one at the same place counts
    expect(page.locator(".log")).to_contain_text("You said ")


@pytest.mark.parametrize("device", ["mouse", "key"])
def test_steady_pressing_is_not_ignored_without_end(visit, tables, device):
    page = sit_down(visit(tables.url, size=DESKTOP), "Frosty Parade", "Standard", SCRIPTED)
    button = page.get_by_text("Discard my hand")
    button.focus()
    page.keyboard.press("Shift")
    page.evaluate("addEventListener('click', () => (window.heard = (window.heard ?? 0) + 1))")
    box, began = button.bounding_box(), time.time()
    for press in range(4):
        strike(page, device, (box["x"] + 20, box["y"] + 20), began + 0.45 * press)
    assert page.evaluate("heard") == 2


def test_the_second_half_of_a_double_click_picks_nothing_on_the_next_page(visit, tables):
    page = visit(tables.url, size=DESKTOP)
    page.locator(".cover").last.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.locator(".cover input").first.is_checked()


def test_a_tap_leaves_nothing_looking_selected(visit, tables):
    page = sit_down(visit(tables.url), "Frosty Parade", "Standard", SCRIPTED)
    button, look = page.get_by_text("Discard my hand"), "(it) => getComputedStyle(it).background"
    before = button.evaluate(look)
    button.hover()  # as a tap leaves it
    assert button.evaluate(look) == before


def test_a_move_that_is_under_way_cannot_seem_to_be_changed(visit, tables):
    page = sit_down(visit(tables.url), "Frosty Parade", "Standard", SCRIPTED)
    page.route("**/api/move", lambda route: route.abort())
    click(page, "Discard my hand", "Yes, discard them")
    page.keyboard.press("Escape")
    assert page.locator(".table button:enabled").count() == 0
    assert page.inner_text("#asked") == "Throw away all your cards?"
    page.unroute_all(behavior="wait")
    expect(page.locator(".log")).to_contain_text("You discarded the whole hand")


def test_a_half_made_move_outlasts_a_friends_arrival(visit, tables):
    host = sit_down(visit(tables.url), "Frosty Parade", "Standard", FRIEND)
    click(host, "Discard my hand")
    click(visit(host.locator(".invitation input").input_value()), "Take a seat")
    host.wait_for_selector(".invitation", state="detached")
    expect(host.locator("#asked")).to_have_text("Throw away all your cards?")


def test_a_held_key_is_one_choice(visit, tables):
    page = sit_down(visit(tables.url), "Frosty Parade", "Standard", SCRIPTED)
    page.get_by_text("Discard my hand").focus()
    page.keyboard.press("Shift")
    page.keyboard.down("Enter")
    page.wait_for_timeout(700)  # some systems wait so long before a key repeats
    page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    page.wait_for_timeout(300)
    assert page.inner_text("#asked") == "Throw away all your cards?"
    assert page.get_attribute("body", "aria-busy") is None


def test_a_friend_joins_by_the_link_and_sees_the_hosts_move(visit, tables):
    host = sit_down(visit(tables.url, NO_STORAGE), "Frosty Parade", "Hidden", FRIEND)
    friend = visit(link := host.locator(".invitation input").input_value())
    click(friend, "Take a seat", "Let's play")
    host.wait_for_selector(".invitation", state="detached")
    click(host, "Discard my hand", "Yes, discard them")
    expect(friend.locator(".prompt.yours")).to_contain_text("Friend discarded the whole hand")
    assert friend.get_by_label("a face-down card").count() == 3
    host.reload()  # keeps the seat, though the browser stores nothing and the address has no token
    expect(host.locator(".log")).to_contain_text("You discarded the whole hand")
    assert host.url == link


def test_a_table_says_who_is_there_and_its_seats_can_be_found_and_taken_again(visit, tables):
    host = sit_down(visit(tables.url), "Frosty Parade", "Standard", FRIEND)
    link = host.locator(".invitation input").input_value()
    second_tab = visit(link, beside=host)
    expect(second_tab.locator(".prompt.yours")).to_be_visible()  # in the host's own seat
    second_tab.close()
    host.go_back()
    click(host, "Back to your last table", "Discard my hand", "Yes, discard them")
    friend = visit(link)
    click(friend, "Take a seat", "Let's play")
    host.wait_for_selector(".absent", state="detached")
    click(friend, "Leave")
    expect(host.locator(".invitation")).to_contain_text("Friend is not here", timeout=10_000)
    click(visit(link), "Take a seat", "Let's play", "Discard my hand", "Yes, discard them")
    expect(host.locator(".prompt.yours")).to_contain_text("Friend discarded the whole hand")
    click(friend, "Back to your last table")
    expect(friend.locator("#trouble")).to_have_text("That table is full.")


def test_choices_and_lessons_are_kept_apart(visit, tables):
    page = visit(tables.url)
    choose(page, "Fairy Garden", "Mini", FRIEND)
    click(page, "Follow the Leader")
    page.wait_for_selector(".primary:enabled")
    assert page.input_value("select") == "friend"
    click(page, "Deal the cards", SKIP, "Rules")
    expect(page.get_by_text("They have no set meaning")).to_be_in_viewport(ratio=1)
    click(page, "Let's play", "Leave")
    choose(page, "Follow the Leader", "Silent", SCRIPTED)
    click(page, "Deal the cards")
    expect(page.locator("dialog")).to_contain_text("No talking")


def test_the_stated_number_of_connections_is_served(tables):
    with open_files(MAX_CONNECTIONS + 500), ExitStack() as stack:
        for _ in range(MAX_CONNECTIONS - 1):
            stack.enter_context(socket.create_connection(("127.0.0.1", tables.port)))
        assert httpx.get(tables.url, timeout=30, trust_env=False).status_code == 200


# Experiments.


@pytest.mark.parametrize(("first", "last"), [(AGREE, DECLINE), (DECLINE, AGREE)])
@pytest.mark.parametrize("lost", ["request", "answer"])
def test_with_the_network_down_the_last_choice_holds(visit, study, first, last, lost):
    name = f"{lost}-{len(last)}"
    page = visit(f"{study.url}?PROLIFIC_PID={name}")
    page.route("**/api/consent", lambda route: (lost == "answer" and route.fetch(), route.abort()))
    page.route("**/api/decline", lambda route: (lost == "answer" and route.fetch(), route.abort()))
    for choice in (first, last):
        click(page, choice)
        page.get_by_text("The server has not answered").wait_for()
    assert NOT_STORED not in page.content()
    page.unroute_all(behavior="wait")
    page.get_by_text("How it goes" if last == AGREE else NOT_STORED).wait_for()
    assert is_stored(study, name) == (last == AGREE)


def test_declining_in_a_second_tab_deletes_what_agreeing_stored(visit, study):
    one = visit(url := f"{study.url}?PROLIFIC_PID=two-tabs")
    other = visit(url, beside=one)
    assert other.get_by_role("cell", name="£3").get_attribute("align") == "right"
    click(one, AGREE, "Continue")
    one.wait_for_selector(".coach")
    click(other, DECLINE)
    other.get_by_text(NOT_STORED).wait_for()
    assert not any(b"two-tabs" in path.read_bytes() for path in study.data.iterdir())
    assert other.evaluate("localStorage.length") == 0


@pytest.mark.parametrize("script", ["", NO_STORAGE], ids=["storage", "none"])
def test_a_lost_decline_is_sent_again_after_a_reload(visit, study, script):
    page = visit(f"{study.url}?PROLIFIC_PID={(name := f'reloads{len(script)}')}", script)
    page.route("**/api/consent", lambda route: (route.fetch(), route.abort()))
    page.route("**/api/decline", lambda route: route.abort())
    for choice in (AGREE, DECLINE):
        click(page, choice)
        page.get_by_text("The server has not answered").wait_for()
    page.reload()
    assert is_stored(study, name)
    page.unroute_all(behavior="wait")
    page.get_by_text(NOT_STORED).wait_for()
    assert not is_stored(study, name)


def at_the_questions(page):
    click(page, AGREE)
    page.get_by_text("How it goes").wait_for()
    page.evaluate(SKIP_TO_THE_QUESTIONS)
    page.reload()
    return page


def test_answers_are_sent_by_the_button_alone_and_then_cannot_be_edited(visit, study):
    page = at_the_questions(visit(f"{study.url}?PROLIFIC_PID=offline"))
    page.route("**/api/answer", lambda route: route.abort())
    page.get_by_role("radio", name="4").press("Enter")
    assert page.is_enabled("textarea")
    click(page, "Continue")
    assert page.locator("form :is(input, textarea, button):enabled").count() == 0
    page.unroute_all(behavior="wait")
    page.get_by_text("Meet Partner B").wait_for()


def test_a_second_tab_wipes_no_typed_answer(visit, study):
    page = at_the_questions(visit(f"{study.url}?PROLIFIC_PID=drafts"))
    other = visit(page.url, beside=page)
    other.wait_for_selector("textarea")
    page.fill("textarea", "about A")
    click(other, "3")
    page.reload()
    assert page.input_value("textarea") == "about A"
    click(page, "Continue")
    page.get_by_text("Meet Partner B").wait_for()
    page.evaluate(SKIP_TO_THE_QUESTIONS)
    page.reload()
    page.fill("textarea", "about B")
    other.fill("textarea", "late")
    click(other, "Continue")
    other.get_by_text("About Partner B").wait_for()
    page.reload()
    assert page.input_value("textarea") == "about B"


@pytest.mark.parametrize("script", ["", NO_STORAGE], ids=["storage", "none"])
def test_nothing_typed_is_lost_or_cut_unseen(visit, study, script):
    name, long = f"typist{len(script)}", "é😀" * 1151 + "!"
    page = at_the_questions(visit(f"{study.url}?PROLIFIC_PID={name}", script))
    page.get_by_role("radio", name="4").check()
    page.focus("textarea")
    page.keyboard.insert_text(long)
    page.reload()
    assert page.get_by_role("radio", name="4").is_checked()
    assert page.input_value("textarea") == long
    click(page, "Continue")
    expect(page.locator(".excess")).to_have_text(
        "This has 2303 characters. Please shorten it to 2000."
    )
    page.fill("textarea", long[:2000])
    click(page, "Clear my answer", "Continue")
    page.get_by_text("Meet Partner B").wait_for()
    own = [row for row in records_of(study).answers if row["participant"] == name]
    assert [(row["question"], row["answer"]) for row in own] == [("why", long[:2000])]


def test_two_studies_behind_one_host_each_keep_their_seat(visit, study, example, tmp_path):
    second = f"handle_path /second/* {{\nreverse_proxy 127.0.0.1:{example.port}\n}}"
    with behind_caddy(tmp_path, study, second) as url:
        links = [f"{url}{path}?PROLIFIC_PID=in-both" for path in ("", "second/")]
        page = visit("about:blank")
        for link in links:
            page.goto(link)
            click(page, AGREE)
            page.get_by_text("How it goes").wait_for()
        for link in links:
            expect(visit(link, beside=page).locator("h1")).to_have_text("How it goes")


def test_a_seat_that_a_page_of_format_1_stored_is_found(visit, study):
    page = visit(url := f"{study.url}?PROLIFIC_PID=Earlier")
    click(page, AGREE)
    page.get_by_text("How it goes").wait_for()
    [token] = page.evaluate("Object.values(localStorage)")
    in_storage = f"localStorage['seat PROLIFIC_PID=earlier'] = '{token}';"
    for script in (in_storage, f"{NO_STORAGE} history.replaceState('{token}', '');"):
        expect(visit(url, script).locator("h1")).to_have_text("How it goes")


def test_the_example_runs_behind_the_manuals_proxy_and_outlives_a_kill(
    visit, example, recruiter, command
):
    with behind_caddy(Path.cwd(), example) as url:
        recruiter.link = f"{url}?PROLIFIC_PID=unwilling"
        page = visit(recruiter.url)
        click(page, "Begin", DECLINE, "Return to the study site")
        page.get_by_text("Recruiter").wait_for()
        recruiter.link = f"{url}?PROLIFIC_PID=simulated&STUDY_ID=1"
        page = visit(recruiter.url, SAFARI_15)
        click(page, "Begin")
        page.get_by_text(AGREE).wait_for()
        assert page.evaluate("localStorage.length") == 0
        click(page, AGREE, "Continue", SKIP, "Let's play")
        at = page.wait_for_selector(".table[data-at]").get_attribute("data-at")
        page.reload()
        click(page, "Let's play")
        page.wait_for_selector(f".table[data-at='{at}']")
        example.kill()
        assert httpx.get(page.url, trust_env=False).status_code == 502
        click(page, "Discard my hand", "Yes, discard them")
        page.get_by_text("The server has not answered").wait_for()
        example.start()
        page.get_by_text("You discarded the whole hand.").first.wait_for()
        page.evaluate(CLICK_TO_THE_END, True)
        assert page.locator("#download-1, .stepper").count() == 0
        click(page, "Continue")
        for partner in "AB":
            page.get_by_text(f"Meet Partner {partner}").wait_for()
            click(page, "Continue")
            page.evaluate(CLICK_TO_THE_END, True)
            assert not re.search("adaptive|pretrained", page.content())
            click(page, "Continue")
            page.get_by_text(f"About Partner {partner}").wait_for()  # the table has a 6 too
            click(page, "6", "Yes", "Continue")
        click(page, "Rarely", "Continue")
        assert page.locator(".code").inner_text() == "C0FFEE42"
        click(page, "Submit and finish")
        page.get_by_text("Recruiter").wait_for()
    returns = [path for path in recruiter.paths if "cc=" in path]
    assert returns == ["/unwilling?cc=N0CONSENT", "/simulated?cc=C0FFEE42"]
    assert not re.search(r"simulated|unwilling|127\.0\.0\.1", Path("caddy.log").read_text())
    assert not is_stored(example, "unwilling")
    assert "1 finished" in command(f"report {example.data}").out
