"""The GPU's kernels play the CPU's episodes, and their threads do not race."""

import copy
import pickle
from dataclasses import replace

import pytest
import torch

from pz_gridworlds import Camera, Role, Vector, check_game, registry
from pz_gridworlds.cli.arguments import find_game
from pz_gridworlds.testing import _on_host, compare_with_device

from ..helpers import EXHAUSTIVE, GAMES, ROOT, at, few, make_batch, module, same
from .settings import MAPS, everything, needs_a_gpu


@pytest.fixture(params=["cudasim", pytest.param("cuda", marks=needs_a_gpu)])
def device(request):
    return request.param


def compare(game, device, steps=24, worlds=3, **options):
    game = registry.find(game)
    compare_with_device(game, game.make_options(**options), device, steps, worlds)


def twins(game, device, worlds=3, **options):
    batches = [make_batch(game, worlds, device=each, **options) for each in (device, "cpu")]
    assert same(*(_on_host(batch.reset(seed=1)) for batch in batches))
    return batches


def assert_play_alike(batches, steps=5):
    for step in range(steps):
        assert same(*(_on_host(batch.step(batch.sample_actions(step))) for batch in batches))


@few("harvest", "collision_avoidance")
def test_the_default_game(game, device):
    compare(game, device)


@pytest.mark.parametrize("colour_mode", ["random", "relative"])
@few("harvest")
def test_every_sensor_with_bots_and_shaping(game, device, colour_mode):
    compare(game, device, steps=9, colour_mode=colour_mode, **everything(game))


def test_a_view_that_is_the_games_own(device):
    compare("collision_avoidance", device, steps=9, observation=Camera(4, 1, 2, stack=2))


@EXHAUSTIVE
@pytest.mark.parametrize(
    ("game", "bot"), [(game, bot) for game in GAMES for bot in registry.find(game).all_bots]
)
def test_every_bot(game, bot, device):
    seat = registry.find(game).make_options().all_seats[-1].name
    compare(game, device, steps=60, bots={seat: bot})


@EXHAUSTIVE
def test_long_episodes_in_more_worlds_than_a_block_has_threads(game, device):
    compare(game, device, steps=150, worlds=131)


@pytest.mark.parametrize("kind", ["pool", pytest.param("maze", marks=EXHAUSTIVE)])
def test_maps_are_drawn_at_each_restart(kind, device):
    compare("lasertag", device, map=MAPS[kind])


@pytest.mark.parametrize(
    "name", ["coins", *(pytest.param(n, marks=EXHAUSTIVE) for n in ("tag", "lean_harvest"))]
)
def test_the_examples(name, device):
    compare(find_game(str(ROOT / "examples" / f"{name}.py")), device)


def test_roles_with_their_own_sensors_and_actions(device):
    roles = [
        Role("seer", 2, Camera(2, 2, 2)),
        Role("mole", 1, Camera(1, 0, 0), ["stay", "forward"]),
    ]
    compare("harvest", device, roles=roles, num_teams=2)


def test_threads_that_take_several_parts_each(device, monkeypatch):
    monkeypatch.setattr("pz_gridworlds.engine.runtime.devices.memory.MOST_THREADS", 2)
    compare("collision_avoidance", device, steps=9, worlds=5)


def test_changed_options_hold_from_the_next_step(device):
    batches = twins("harvest", device)
    assert_play_alike(batches)
    for batch in batches:
        batch.set_options(max_cycles=7, fire_cost=3.0, colour_mode="relative")
    assert_play_alike(batches)
    assert batches[0].step(torch.full((3, 5), 7, device=batches[0].device))[1].max() == -3


def test_scenes_and_masked_resets(device):
    batches = twins("harvest", device, num_agents=2, observation=Camera(stack=2))
    assert_play_alike(batches)
    mask = torch.tensor([False, True, False])
    scene = {"agents": [at(2, 1), at(2, 3)], "apples": [[1, 1]]}
    for seed, options in ((None, {"scene": scene}), (4, {})):
        results = [b.reset(seed, options | {"reset_mask": mask.to(b.device)}) for b in batches]
        assert same(*map(_on_host, results))
        assert (batches[0].scene(1)["apples"] == [[1, 1]]) == bool(options)
        assert_play_alike(batches, 2)


def test_rendering_and_checks_see_the_present_worlds(device):
    batches = twins("harvest", device, render_mode="rgb_array")
    first = batches[0].render()
    assert_play_alike(batches)
    assert same(batches[0].render(), batches[1].render())
    assert not same(batches[0].render(), first)
    assert same(*(_on_host((batch.playing, batch.state())) for batch in batches))
    batches[0].check_consistency()


def test_an_agent_can_be_moved_from_outside(device):
    batches = twins("collision_avoidance", device, dynamics="external")
    for batch in batches:
        batch.step(batch.sample_actions(0))
        batch.set_agent(1, "agent_2", px=30.0, py=31.0)
        batch.step(batch.sample_actions(0))
    assert [batch.scene(1)["agents"][2]["px"] for batch in batches] == [30, 30]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_plays_on_alike(clone, device):
    batch = make_batch("harvest", device=device, observation=Camera(stack=3), max_cycles=6)
    batch.reset(seed=0)
    for step in range(3):
        batch.step(batch.sample_actions(step))
    twin = clone(batch)
    assert twin.device == batch.device
    assert_play_alike([twin, batch])


def test_check_game_catches_a_planted_race():
    usual = module("lasertag").GAME.vector

    def vector(w, agent, out):
        w.agents[0].rivals = agent.index
        usual(w, agent, out)

    racing = replace(registry.find("lasertag"), name="racing", vector=vector, bots={})
    with pytest.raises(AssertionError, match=r"would race for \w+\.rivals"):
        check_game(racing, steps=3, device="cudasim", observation=Vector())
