"""The README and the manual: their examples run, their links lead somewhere, none is missing."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
import typer
import yaml
from gymnasium import spaces

from pz_gridworlds import __version__
from pz_gridworlds.cli import app
from pz_gridworlds.environments.factories import Factories
from pz_gridworlds.training.recipes import PPORecipe, QRecipe
from pz_gridworlds.web.experiment import read_experiment

from .helpers import EXHAUSTIVE, GAMES, ROOT, in_own_network
from .text.endpoint import serving_chat

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
# Pages that a reader follows from top to bottom. Elsewhere, long commands are only parsed.
WALKTHROUGHS = [p for p in PAGES if p.stem in ("README", "tutorial") or p.parent.name == "how_to"]
# Pages whose examples repeat other tests at length.
SLOW = ("CONTRIBUTING", "evaluation", "gpu", "onnx", "people", "recordings", "training", "viewer")
NEEDS = {
    "sb3": "stable_baselines3",
    "train": "torch",
    "supersuit": "supersuit",
    "torchrl": "torchrl",
    "rllib": "ray",
    "torch": "torch",
    "wandb": "wandb",
    "pandas": "pandas",
    "serve": "starlette",
    "onnx": "onnxscript",
    "onnxruntime": "onnxruntime",
}
BLOCK = re.compile(r"(?:Save this as `(\S+)`:\n\n)?```(\w+)\n(.*?)```", re.S)


def blocks(language):
    return [
        pytest.param(
            code,
            id=f"{page.stem}-{index}",
            marks=[EXHAUSTIVE] * ("rllib" in code or page.stem in SLOW),
        )
        for page in PAGES
        if page not in WALKTHROUGHS
        for index, (_, kind, code) in enumerate(BLOCK.findall(page.read_text(encoding="utf-8")))
        if kind == language
    ]


def commands(script):
    lines = re.findall(r"(?:^|&& )pz-gridworlds (.*)", script.replace("\\\n", ""), re.M)
    return [shlex.split(line, comments=True) for line in lines]


def parse(name, *words):
    typer.main.get_command(app).commands[name].make_context(name, list(words))


def shortened(code):
    code = re.sub(r"(--steps |^steps = )\S+", r"\g<1>1000", code, flags=re.M)
    code = re.sub(r"^seeds = .*", "seeds = [0]", code, flags=re.M)
    return re.sub(r"(pz-gridworlds eval .*)", r"\1 --episodes 2", code).replace("--jobs 2", "")


def skip_without_extras(code):
    for word, library in NEEDS.items():
        if word in code:
            pytest.importorskip(library, reason="needs an extra")


def run_python(code):
    skip_without_extras(code)
    if "wandb" in code or "rllib" in code:
        in_own_network("-c", code, cwd=Path.cwd())
    else:
        exec(code, {"__name__": "__main__"})
    if "wandb" in code:
        (record,) = Path().glob("wandb/offline-run-*/*.wandb")
        assert b"agent/unshaped_return" in record.read_bytes()


def check_study(cli, text):
    """A fragment gets the keys that every study needs."""
    if "[[rounds]]" in text:
        Path("experiment.toml").write_text(text, encoding="utf-8")
        assert read_experiment(Path("experiment.toml")).rounds
        return
    skip_without_extras("train")
    game = "lasertag" if "hunter" in text else "harvest"
    needed = {"game": f'"{game}"', "steps": "1000", "seeds": "[0]"}
    head = "".join(
        f"{k} = {value}\n" for k, value in needed.items() if k not in tomllib.loads(text)
    )
    Path("study.toml").write_text(head + text, encoding="utf-8")
    assert "seed" in cli("study", "study.toml", "--list")


@pytest.fixture(autouse=True)
def scratch_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    Path("docs/images").mkdir(parents=True)


@pytest.fixture
def brief_window(monkeypatch):
    """It opens off screen, plays a step, and closes."""

    def run(interactive, window):
        interactive.advance()
        interactive.draw(window.surface)

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr("pz_gridworlds.viewer.window._WITHOUT_A_SCREEN", ())
    monkeypatch.setattr("pz_gridworlds.viewer.interactive.Interactive.run", run)


@pytest.fixture
def hasty_participants(monkeypatch):
    """`serve` ends once two people have been through its experiment."""
    from .web.helpers import serve_hastily

    monkeypatch.setattr("pz_gridworlds.web.server.serve", serve_hastily)
    monkeypatch.setattr("pz_gridworlds.web.party.RESULT_SECONDS", 0)
    monkeypatch.setattr("pz_gridworlds.rooms.clock.Clock.rate", 300)


@pytest.fixture
def mock_model(monkeypatch):
    pytest.importorskip("openai", reason="needs the chat extra")
    with serving_chat() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.delenv("OPENAI_API_KEY", raising=False)
        yield


@pytest.mark.parametrize(
    "page",
    [pytest.param(p, id=p.stem, marks=[EXHAUSTIVE] * (p.stem in SLOW)) for p in WALKTHROUGHS],
)
def test_a_walkthrough_runs_from_top_to_bottom(page, cli, brief_window, request):
    text = page.read_text(encoding="utf-8")
    for name, language, code in BLOCK.findall(text):
        if name:
            Path(name).write_text(shortened(code), encoding="utf-8")
        elif language == "python":
            run_python(code)
        elif language == "toml":
            check_study(cli, code)
        for words in commands(shortened(code)):
            skip_without_extras(words[0])
            if "chat:MODEL" in words:
                request.getfixturevalue("mock_model")
            if "--experiment" in words:
                request.getfixturevalue("hasty_participants")
            if words[0] == "serve" and "--experiment" not in words:  # it would never end
                parse(*words)
            else:
                cli(*words)
    assert [path for path in re.findall(r"`(runs/\S+)`", text) if not Path(path).exists()] == []


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples(code):
    run_python(code)


@pytest.mark.parametrize("text", blocks("toml"))
def test_study_files(cli, text):
    check_study(cli, text)


@pytest.mark.parametrize("script", blocks("sh"))
def test_commands(cli, script, brief_window, request):
    if "chat:MODEL" in script:
        request.getfixturevalue("mock_model")
    for name, *words in commands(script):
        is_long = name in ("train", "bench", "study", "serve")
        if is_long or re.search("runs/|cases_|trained", str(words)):
            parse(name, *words)
        else:
            cli(name, *words)


def test_install_commands_name_our_extras():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    named = ",".join(re.findall(r'pip install (?:-e )?"\.\[(.*?)\]"', text)).split(",")
    assert {"train", "test"} <= set(named) <= set(project["optional-dependencies"])


def test_the_citation_is_of_this_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text(encoding="utf-8"))
    assert citation["version"] == __version__


def test_the_table_of_spaces(game):
    def shape(space):
        if isinstance(space, spaces.Dict):
            return " and ".join(map(shape, space.values()))
        return "×".join(map(str, space.shape))

    env = Factories(game).parallel_env()
    agent = env.possible_agents[0]
    actions = env.action_space(agent)
    cells = (
        f"`{game}`",
        env.max_num_agents,
        f"{shape(actions)} continuous" if actions.shape else actions.n,
        shape(env.observation_space(agent)),
        shape(env.state_space),
        env.options.max_cycles or "By",
    )
    assert " | ".join(map(str, cells)) in (ROOT / "docs/games/index.md").read_text("utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    for target, anchor in re.findall(
        r"(?:\]\(|(?:src|data)=\")(?!http)([^)\"#]*)#?([^)\"]*)", page.read_text(encoding="utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        headings = re.findall("^#+ (.*)", path.read_text(encoding="utf-8"), re.M) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings
        ], anchor


@pytest.mark.parametrize("game", GAMES)
def test_a_games_page_has_its_replay(game):
    assert f'data="../replays/{game}.html"' in (ROOT / f"docs/games/{game}.md").read_text("utf-8")


def test_the_site_has_every_page_and_every_example():
    site = (ROOT / "zensical.toml").read_text(encoding="utf-8")
    pages = {page.relative_to(ROOT / "docs").as_posix() for page in ROOT.glob("docs/**/*.md")}
    assert set(re.findall(r'"(\S+\.md)"', site)) == pages
    shown = re.findall(r'--8<-- "(.*)"', (ROOT / "docs/examples.md").read_text(encoding="utf-8"))
    assert {ROOT / path for path in shown} == set(ROOT.glob("examples/*.py"))


def test_the_manual_stays_short():
    manual = (page for page in PAGES if page.stem != "CONTRIBUTING")
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in manual) <= 27_000


def test_help_describes_every_setting_of_training(cli):
    printed = " ".join(cli("train", "--help").split())
    settings = (PPORecipe.descriptions() | QRecipe.descriptions()).items()
    assert [k for k, (_, s) in settings if not re.search(rf"{k} \S+ {re.escape(s)}", printed)] == []
