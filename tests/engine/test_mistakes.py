"""A mistake in a user's game raises with its line, wherever the game runs."""

import copy
import importlib.util
import re
from dataclasses import replace
from pathlib import Path

import numba
import numpy as np
import pytest

from pz_gridworlds import ActionMask, Camera, Vector, check_game, register, registry
from pz_gridworlds.cli.arguments import find_game
from pz_gridworlds.engine import RIGHT, UNDECIDED, RulesError, cell_at, kernel, place, plane
from pz_gridworlds.engine.core import compiler
from pz_gridworlds.engine.runtime.simulation import simulation_of
from pz_gridworlds.environments.parallel import GameEnv

from ..helpers import EXHAUSTIVE, ROOT, few, make, play
from . import student

MISTAKES = student.ON_GRID | student.ON_PLANE
LINES = Path(student.__file__).read_text(encoding="utf-8").splitlines()
# Python's own arithmetic gives these a meaning, and its debugger must be free to wait.
ONLY_COMPILED = {*student.ENDLESS, "before a tuple", "before an array's row", "negative power"}
ONLY_COMPILED |= {"shared span", "nan reading", "nan control", "ground at nowhere"}
ONLY_COMPILED |= {"root as a power", "root in NumPy", "unshaped reward"}
# These show once the rules have returned, and only compiled code has noted their lines.
AUDITED = {"facing", "kind of ground", "load", "walk off the map", "filled margin"}
AUDITED |= {"bot undecided", "bot's action too high"}
every_mistake = pytest.mark.parametrize("mistake", MISTAKES)


@pytest.fixture(autouse=True)
def as_users_build(monkeypatch):
    """Other tests have every stage checked. Here only those are that would be for a user."""
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", None)


def game_for(mistake):
    return student.student_plane_v0 if mistake in student.ON_PLANE else student.student_v0


def options(mistake):
    return {"mistake": mistake, "bots": {"agent_2": "bot"}}


def told(error):
    return "\n".join([str(error), *getattr(error, "__notes__", ())])


def assert_names_the_line(error, mistake):
    (number,) = (n for n, line in enumerate(LINES, 1) if line.endswith(f"  # {mistake}"))
    assert f'"{student.__file__}", line {number}\n    {LINES[number - 1].strip()}' in told(error)


def assert_raises(mistake, work):
    kind, advice = MISTAKES[mistake]
    with pytest.raises(kind) as raised:
        work()
    assert_names_the_line(raised.value, mistake)
    assert advice in str(raised.value)


def play_single(env):
    env.reset(seed=0)
    play(env, 3)
    env.state()


def play_batch(batch):
    results = [batch.reset(seed=0)]
    results += [batch.step(batch.sample_actions(seed)) for seed in range(3)]
    batch.synchronize()
    return results


@every_mistake
def test_through_parallel_env(mistake):
    env = game_for(mistake).parallel_env(**options(mistake))
    actions = {agent: env.action_space(agent).sample() for agent in env.possible_agents}
    assert_raises(mistake, lambda: play_single(env))
    for call in (lambda: env.step(actions), env.scene, env.state):
        with pytest.raises(RuntimeError, match=r"Call reset\(\)"):
            call()
    env.set_options(mistake="none")
    play_single(env)


@pytest.mark.parametrize(
    "where", [{}, {"num_threads": 2}, {"device": "cudasim"}], ids=["one", "threads", "cudasim"]
)
@every_mistake
def test_through_a_batch_which_a_reset_mends(mistake, where):
    if "device" in where:
        pytest.importorskip("torch")
    batch, sound = (
        game_for(mistake).batch_env(5, return_state=True, **options(mistake) | changes)
        for changes in (where, {"mistake": "none"})
    )
    assert_raises(mistake, lambda: play_batch(batch))
    with pytest.raises(RuntimeError, match=r"Call reset\(\)"):
        batch.step(batch.sample_actions(0))
    batch.set_options(mistake="none")
    for mended, usual in zip(play_batch(batch)[1:], play_batch(sound)[1:], strict=True):
        np.testing.assert_allclose(np.asarray(mended[1]), usual[1])
    assert batch.scene(4) == sound.scene(4) or mistake in student.ON_PLANE


@every_mistake
def test_through_train(mistake, tmp_path):
    pytest.importorskip("torch")
    from pz_gridworlds.training import train

    recipe = {"worlds": 4, "rollout_steps": 8, "hidden": 8}
    recipe |= {"critic": "central"} if mistake == "in the state" else {}
    name = game_for(mistake).name
    keywords = {"steps": 200, "out": tmp_path / "run", "recipe": recipe, **options(mistake)}
    assert_raises(mistake, lambda: train(name, **keywords))


@pytest.mark.parametrize("mistake", sorted(MISTAKES.keys() - ONLY_COMPILED))
def test_in_the_interpreter(mistake):
    game = registry.find(game_for(mistake).name)
    env = GameEnv(game, game.make_options(**options(mistake)), compiled=False)
    with pytest.raises(
        (MISTAKES[mistake][0], ArithmeticError, AttributeError, ValueError)
    ) as raised:
        play_single(env)
    if mistake in AUDITED:
        assert MISTAKES[mistake][1] in str(raised.value)
    else:
        assert_names_the_line(raised.value, mistake)


@pytest.mark.parametrize("mistake", ["while true", "int field", "bot undecided"])
def test_check_game_finds_it_even_in_an_unchecked_game(mistake):
    with pytest.raises(AssertionError, match=MISTAKES[mistake][1]) as raised:
        check_game(replace(student.GRID, name="bold", unchecked=True), mistake=mistake)
    assert_names_the_line(raised.value, mistake)


def test_a_mistake_outranks_a_wrong_action_on_a_device():
    pytest.importorskip("torch")
    batch = student.student_v0.batch_env(2, device="cudasim", **options("remainder"))
    batch.reset(seed=0)
    batch.step(batch.sample_actions(0))
    batch.step(batch.sample_actions(0) + 9)
    assert_raises("remainder", batch.synchronize)


def test_only_a_whole_reset_mends_a_batch_or_its_copy():
    batch = student.student_v0.batch_env(2, mistake="remainder")
    assert_raises("remainder", lambda: play_batch(batch))
    for each in (copy.deepcopy(batch), batch):
        with pytest.raises(RuntimeError, match=r"Call reset\(\)"):
            each.reset(options={"reset_mask": np.array([True, False])})
        each.reset()
        each.step(each.sample_actions(0))


def test_a_wrong_action_needs_no_reset():
    batch = student.student_v0.batch_env(2)
    batch.reset(seed=0)
    with pytest.raises(ValueError, match="action of agent_0"):
        batch.step(batch.sample_actions(0) + 9)
    batch.step(batch.sample_actions(0))


MOVABLE = """
from dataclasses import replace
from pz_gridworlds import foraging_v0, register
from pz_gridworlds.engine import kernel
{above}
@kernel
def left(w):
    return w.agents[w.time - 1].reward

@kernel
def right(w):{within}
    return w.agents[w.time - 1].reward

def step(w):
    w.agents[0].reward = left(w) if w.time else right(w)

game = register(replace(foraging_v0.GAME, name="movable", step=step))
"""


def test_the_line_is_right_when_cached_code_has_moved(tmp_path, monkeypatch):
    def assert_blamed(name, above="", within=""):
        (path := tmp_path / f"{name}.py").write_text(MOVABLE.format(above=above, within=within))
        spec = importlib.util.spec_from_file_location(name, path)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        env = module.game.parallel_env()
        env.reset(seed=0)
        line = 12 + len(above + within)
        with pytest.raises(IndexError, match=re.escape(f'{path}", line {line}\n')):
            play(env, 1)

    assert_blamed("first")
    assert_blamed("spaced", within="\n\n")
    monkeypatch.setattr(compiler, "_loaded", {})  # from here on, only the disk has the code
    monkeypatch.delattr(compiler, "module_of")
    assert_blamed("moved", above="\n" * 30)


def variant_of(name, **changes):
    game = registry.find(name)
    usual_reset, usual_step, usual_bot = game.reset, game.step, next(iter(game.bots.values()))

    def reset(w):
        usual_reset(w)

    def step(w):
        usual_step(w)

    def bot(w, agent):
        usual_bot(w, agent)

    bots = {**game.bots, next(iter(game.bots)): bot}
    return register(replace(game, name="variant", reset=reset, step=step, bots=bots, **changes))


def checked_stages(env):
    sim = simulation_of(env)
    sensors = (stage for each in sim.observers for r in each.readers for stage in r.stages)
    stages = [sim.restarting, *(link.stage for link in sim.playing_links), *sensors]
    return [stage.loop.is_checked for stage in stages]


def test_only_stages_with_a_users_code_are_checked():
    bot = next(iter(registry.find("lasertag").bots))
    keywords = {"bots": {"agent_1": bot}, "observation": Camera()}
    assert checked_stages(make("lasertag", **keywords)) == [False] * 4
    assert checked_stages(variant_of("lasertag").parallel_env(**keywords)) == [True] * 3 + [False]
    unchecked = variant_of("lasertag", unchecked=True)
    assert checked_stages(unchecked.parallel_env(**keywords)) == [False] * 4


@few("kitchen")
def test_a_checked_variant_plays_the_games_episodes(game):
    found = registry.find(game)
    seat = found.make_options().all_seats[-1].name
    keywords = {"max_cycles": 60, "bots": {seat: next(iter(found.bots))}}
    usual, variant = (each.batch_env(8, **keywords) for each in (register(found), variant_of(game)))
    np.testing.assert_equal(variant.reset(seed=0), usual.reset(seed=0))
    for seed in range(200):
        actions = usual.sample_actions(seed)
        np.testing.assert_equal(variant.step(actions), usual.step(actions))


@pytest.mark.parametrize("example", ["coins", pytest.param("tag", marks=EXHAUSTIVE)])
def test_the_checks_change_no_episode(example):
    game = find_game(str(ROOT / "examples" / f"{example}.py"))
    bots = {game.make_options().all_seats[0].name: next(iter(game.bots))}
    checked = register(game).batch_env(8, bots=bots)
    unchecked = register(replace(game, name="bold", unchecked=True)).batch_env(8, bots=bots)
    np.testing.assert_equal(checked.reset(seed=0), unchecked.reset(seed=0))
    for seed in range(300):
        actions = checked.sample_actions(seed)
        np.testing.assert_equal(checked.step(actions), unchecked.step(actions))


def test_a_built_in_step_is_checked_after_a_users_reset():
    def reset(w):
        w.sites.append(10**8)

    game = register(replace(registry.find("harvest"), name="far", reset=reset))
    with pytest.raises(IndexError, match=r"def reset\(w\):\nAn index"):
        play_single(game.parallel_env(refresh_rate=1))


def test_a_helper_that_is_marked_njit_is_checked():
    @numba.njit
    def prize(rank):
        return student.TABLE[0, rank]

    def step(w):
        w.agents[0].reward = prize(w.time + 3)

    with pytest.raises(IndexError, match=r"return student.TABLE\[0, rank\]\nAn index"):
        play_single(register(replace(student.GRID, name="jitted", step=step)).parallel_env())


def test_a_bot_that_returns_its_action():
    def eager(w, agent):
        return 1

    game = register(replace(student.GRID, name="eager", bots={"eager": eager}))
    with pytest.raises(TypeError, match=r"def eager\(w, agent\):\nA bot sets agent.action"):
        play_single(game.parallel_env(bots={"agent_2": "eager"}))


def test_recursion_is_refused_with_its_line():
    @kernel
    def depth(count):
        return depth(count - 1) + 1 if count else 0

    def step(w):
        w.agents[0].reward = depth(w.time)

    env = register(replace(student.GRID, name="deep", step=step)).parallel_env()
    with pytest.raises(RulesError, match=r"(?s)return depth\(count - 1\).*cannot call itself"):
        play_single(env)


def test_a_users_bot_has_its_controls_clipped():
    env = student.student_plane_v0.parallel_env(**options("none"))
    env.reset(seed=0)
    play(env, 1)
    assert simulation_of(env).agents["reward"][0, 2] == 1  # its control, for which it asked 5


def test_what_a_users_sensor_leaves_unwritten_is_zero():
    batch = student.student_v0.batch_env(2, observation=Vector(), return_state=True)
    batch.reset(seed=0)

    def lazy(w, agent, out):
        out[0] = 0.5

    lazily = register(replace(student.GRID, name="lazy", vector=lazy))
    seen, _ = lazily.batch_env(1, observation=Vector()).reset(out=np.ones((1, 3, 7), np.float32))
    np.testing.assert_equal(seen[0], [[0.5, 0, 0, 0, 0, 0, 0]] * 3)
    stage = simulation_of(batch).state_stage
    stage.run(states := np.ones(stage.shape, stage.dtype))
    assert not states.any()


def test_unchecked_sensors_take_an_undecided_facing_for_right():
    """A user's rules leave one behind with `remove` and then `place`."""
    env = make("kitchen", observation={"view": Camera(), "mask": ActionMask()})
    env.reset(seed=0)
    sim, seen = simulation_of(env), []
    for facing in (RIGHT, UNDECIDED):
        sim.agents["facing"] = facing
        seen.append(sim.observers[0].read(range(1)))
    np.testing.assert_equal(seen[1][0], seen[0][0])
    np.testing.assert_equal(seen[1][1][..., -1], seen[0][1][..., -1])  # the mask of `interact`


def test_place_takes_an_agent_from_its_old_cell():
    env = student.student_v0.parallel_env()
    env.reset(seed=0)
    w = simulation_of(env).worlds[0]
    place(w, w.agents[0], cell_at(w, 2, 2))
    assert np.count_nonzero(w.bodies) == 3
    env.check_consistency()


@pytest.mark.parametrize("turns", [-40, -2, -1, 0, 1, 2, 40])
def test_wrap_takes_any_angle(turns):
    for angle in (-3, -0.5, 3):
        assert plane.wrap(angle + 2 * np.pi * turns) == pytest.approx(angle)
