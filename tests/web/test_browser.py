"""The page, in a real Chromium."""

import base64
import io
import shutil
from itertools import groupby

import numpy as np
import pygame
import pytest
from PIL import Image

from pz_gridworlds import load_recordings, watch
from pz_gridworlds.text import TextPlayer
from pz_gridworlds.viewer import Replay
from pz_gridworlds.viewer.renderer import Renderer, pixels_of

from ..helpers import EXHAUSTIVE, few, wait_until
from ..rooms.helpers import room_of
from .helpers import experiment, programme_of, replays, rows, serving

playwright = pytest.importorskip("playwright.sync_api", reason="needs the browser extra")
expect = playwright.expect
expect.set_options(timeout=20_000)

FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
LAPTOP = {"viewport": {"width": 1280, "height": 700}}
PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}
NASTY = "</script><img src=x onerror=alert(1)> $script"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=FLAGS.split())


@pytest.fixture
def visit(browser):
    """Opens a page, which must raise no error and load nothing but itself."""
    pages, trouble = [], []

    def open_page(url, device=LAPTOP):
        pages.append(page := browser.new_page(**device))
        page.sent = []
        page.on(
            "websocket", lambda socket: socket.on("framereceived", lambda m: page.sent.append(m))
        )
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda line: "WebSocket" in line.text or trouble.append(line.text))
        page.on("request", lambda r: r.is_navigation_request() or trouble.append(r.url))
        page.goto(url)
        return page

    yield open_page
    for page in pages:
        page.context.close()
    assert [each for each in trouble if not str(each).startswith("data:")] == []


def start(page, key="ArrowUp"):
    expect(page.locator("#status")).to_contain_text("Press a key")
    page.keyboard.press(key)


def test_two_people_play_and_talk_one_reloads_and_one_leaves(visit, tmp_path):
    programme = programme_of("kitchen", players=2, talk=True, away_seconds=60)
    with serving(programme, tmp_path) as link:
        ann = visit(f"{link}?participant=<b>Ann")
        start(ann, "x")
        expect(ann.locator("#status")).to_have_text("Waiting for 1 more player")
        bob = visit(link, PHONE)
        expect(ann.locator("#status")).to_have_text("Waiting for player 2")
        bob.get_by_role("button", name="down").tap()
        expect(ann.locator("#status")).to_be_empty()
        ann.keyboard.press("d")
        ann.keyboard.press("t")
        ann.keyboard.type("was")
        ann.keyboard.insert_text(NASTY)
        ann.keyboard.press("Enter")
        expect(bob.locator("#log")).to_have_text(f"<b>Ann was{NASTY}")

        bob.reload()
        expect(bob.locator("#scores .own")).to_contain_text("agent_1")
        expect(bob.locator("#log")).to_contain_text(NASTY)
        bob.get_by_role("button", name="interact").tap()
        wait_until(lambda: any(f["actions"].get("agent_1") == 5 for f in replays(tmp_path)[0]))
        object.__setattr__(programme, "away_seconds", 0.6)  # too short for a busy machine's reload
        bob.close()
        expect(ann.locator("#scores")).to_contain_text("chef")

    (replay,) = replays(tmp_path)
    frames = list(replay)[1:]
    for agent, pressed in (("agent_0", {2}), ("agent_1", {1, 5})):
        own = {frame["actions"][agent] for frame in frames if agent in frame["people"]}
        assert own == {*pressed, 4}
    holders = [(frame["players"]["agent_1"], "agent_1" in frame["people"]) for frame in frames]
    stretches = [holder for holder, _ in groupby(holders)]
    assert stretches[-3:] == [("player 2", True), ("player 2", False), ("chef", False)]


def test_an_experiment_runs_to_its_code(visit, tmp_path):
    study = """
        game = "kitchen"
        instructions = "Cook <i>soup</i>."
        completion_code = "C1A2B3"
        shuffle = true
        options = { max_cycles = 4 }
        rounds = [
            { practice = true, policy = "idle", instructions = "Try the keys." },
            { policy = "waiter" },
            { policy = "chef" },
        ]
    """
    with serving(experiment(tmp_path, study), tmp_path) as link:
        page = visit(f"{link}?PROLIFIC_PID=abc")
        expect(page.locator("#card")).to_contain_text("Cook <i>soup</i>.")
        page.get_by_role("button", name="Continue").click()
        expect(page.locator("#card")).to_contain_text("Try the keys.")
        page.keyboard.press("Enter")
        expect(page.locator("#board")).to_be_visible()
        for title in ("Practice", "Round 1 of 2", "Round 2 of 2"):
            expect(page.locator("#round")).to_have_text(title)
            assert "C1A2B3" not in page.content() + "".join(page.sent)
            start(page)
            page.keyboard.press("p")
        expect(page.locator("#code")).to_have_text("C1A2B3")
        page.reload()
        expect(page.locator("#code")).to_have_text("C1A2B3")
    assert not any(name in "".join(page.sent) for name in ('"idle"', "waiter", '"chef"'))
    played = sorted(replays(tmp_path), key=lambda replay: replay.about["place"])
    assert [each.about["round"] for each in played] == played[0].about["order"]
    assert [each.players["agent_1"] for each in replays(tmp_path)] == ["idle", "waiter", "chef"]
    assert load_recordings(tmp_path)["human"].sum(axis=1).tolist() == [[4, 0]] * 3
    assert rows(tmp_path / "participants.csv")[-1]["stage"] == "finished"


@pytest.mark.parametrize(
    "device",
    [
        pytest.param(LAPTOP, id="laptop", marks=EXHAUSTIVE),
        pytest.param(PHONE, id="phone"),
        pytest.param(PHONE | {"viewport": {"width": 740, "height": 340}}, id="sideways"),
    ],
)
@few("soccer")
def test_every_game_can_be_played_and_fits(visit, game, device):
    with serving(programme_of(game, talk=True)) as link:
        page = visit(link, device)
        expect(page.locator("#status")).to_contain_text("Press a key")
        page.get_by_role("button", name="up").tap() if device is not LAPTOP else start(page)
        expect(page.locator("#step")).not_to_contain_text("step 0")
        parts = "#board", "#aim", "#line", "#arrows" if device is not LAPTOP else "#hints"
        for part in parts:
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)


def board_of(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    data = page.evaluate("document.getElementById('board').toDataURL()").partition(",")[2]
    picture = Image.open(io.BytesIO(base64.b64decode(data)))
    return np.asarray(picture.crop(picture.getbbox()).convert("RGB"), int)


@few("cleanup")
def test_an_html_replay_shows_what_the_window_does(visit, tmp_path, game):
    episode = watch(game, max_cycles=15)
    episode.save(tmp_path / "a.html"), episode.save(tmp_path / "a.jsonl")
    page, replay = visit((tmp_path / "a.html").as_uri()), Replay(tmp_path / "a.jsonl")
    expect(page.locator("#transport")).to_be_visible()
    shown = []
    for key in ("End", "Home"):
        page.keyboard.press(key)
        shown.append(board_of(page))
    is_grid, misses = "row" in str(replay[0]) or game == "snake", []
    for picture in shown:
        for position in (len(replay) - 1, 0):
            replay.load(position)
            replay.simulation.agents["reward"] = 0  # whose captions a jump leaves out
            Renderer(replay.simulation).draw_world(surface := pygame.Surface(picture.shape[1::-1]))
            misses.append((np.abs(picture - pixels_of(surface)).max(axis=2) > 70).mean())
    assert max(misses[0], misses[3]) < (0.01 if is_grid else 0.1)
    assert not is_grid or misses[0] + misses[3] < misses[1] + misses[2]


def test_a_piece_glides_between_two_steps(visit, tmp_path):
    watch("kitchen", max_cycles=9).save(tmp_path / "a.html")
    page = visit((tmp_path / "a.html").as_uri())
    expect(page.locator("#transport")).to_be_visible()
    page.keyboard.press("Home")
    rows_at = page.evaluate("""() => {
        board.update(messages[1]);
        const { since } = board.glides.get(0);
        return [0, 0.5, 1].map((share) => board.at(0, since + share * board.glideMs).y / 128);
    }""")
    assert rows_at == pytest.approx([2.5, 2, 1.5])


def test_talk_and_names_stay_text_in_a_replay_and_in_a_notebook(visit, cli, tmp_path):
    room = room_of("kitchen")
    room.names[0] = NASTY
    room.record("a.jsonl")
    room.say(0, NASTY)
    room.advance()
    room.close()
    cli("replay", "a.jsonl", "--html", "a.html")
    page = visit((tmp_path / "a.html").as_uri())
    expect(page.locator("#log")).to_have_text(f"agent_0 {NASTY}")
    expect(page.locator("#scores")).to_contain_text(NASTY)

    page.goto("about:blank")
    page.set_content(watch("kitchen", max_cycles=3)._repr_html_())
    expect(page.frame_locator("iframe").locator("#step")).to_have_text("step 3 of 3")


def test_a_person_talks_with_a_model_and_the_replay_shows_its_commands(visit, cli, tmp_path):
    def parrot(messages):
        heard = messages[-1]["content"].partition("agent_0 said: ")[2]
        return f"SAY: {heard}\nDO: wait 2"

    programme = programme_of("kitchen", policies=[TextPlayer(parrot, talk=True)], talk=True)
    with serving(programme, tmp_path) as link:
        start(page := visit(link))
        page.keyboard.press("t")
        page.keyboard.insert_text(NASTY)
        page.keyboard.press("Enter")
        expect(page.locator("#log")).to_contain_text(f'agent_1 "{NASTY}"')
        assert "wait 2" not in "".join(page.sent)
    cli("replay", *tmp_path.glob("*.jsonl"), "--html", "a.html")
    page = visit((tmp_path / "a.html").as_uri())
    expect(page.locator("#transport")).to_be_visible()
    page.keyboard.press("End")
    expect(page.locator("#log")).to_contain_text(f'agent_1 "{NASTY}"')
    expect(page.locator("#scores code")).to_have_text("wait 2")
