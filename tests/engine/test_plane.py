"""The plane, through small games that are written on it."""

import math
from dataclasses import replace

import numpy as np
import pytest

from pz_gridworlds import Camera, Laser, Overhead, Rays, Role, check_game, register
from pz_gridworlds.cli.arguments import find_game
from pz_gridworlds.engine import Controls, Kind, Look, Simulation, basic_kinds, plane

from ..helpers import EXHAUSTIVE, ROOT, step

TAG = ROOT / "examples" / "tag.py"
BALL = 3


def reset(w):
    for agent in w.agents:
        plane.spawn(w, agent, 0.5)
    plane.spawn(w, w.props[0], 0.25)


def drift(w):
    for agent in w.agents:
        agent.vx, agent.vy = agent.controls[0], agent.controls[1]
        plane.advance(w, agent, 1.0)
    plane.advance(w, w.props[0], 1.0, 0.5)


RINK = plane.PlaneGame(
    name="rink",
    actions=Controls(x=(-9, 9), y=(2, 9)),
    reset=reset,
    step=drift,
    look=Look((*basic_kinds(), Kind("ball", (250, 200, 0)))),
    arena=plane.Arena(20, 10, 3),
    props=[BALL],
    observation=Rays(4, max_range=12),
)
rink = register(replace(RINK, actions=Controls(x=(-9, 9), y=(-9, 9))))


def body(px, py, **more):
    return {"px": px, "py": py, "heading": 0.0, **more}


def started(agents, ball, **options):
    env = rink.parallel_env(num_agents=len(agents), **options)
    env.seen = env.reset(seed=0, options={"scene": {"agents": agents, "props": [ball]}})[0]
    return env


def test_rays_worked_out_by_hand():
    agents = [body(0, 0), body(0, 2), body(-3, 0), body(9, 0)]
    seen = started(agents, body(4, 0), num_teams=2).seen["agent_0"]
    wall, mate, opponent, ball = np.eye(4).tolist()
    assert seen[:, :4].tolist() == [opponent, wall, ball, mate]  # behind, right, ahead, left
    assert seen[:, 4] * 12 == pytest.approx([2.5, 5, 3.75, 1.5])
    alone = started([body(-9, 0)], {"absent": True}, observation=Rays(1, 0, 12)).seen["agent_0"]
    assert alone.tolist() == [[0, 0, 0, 0, 1]]


@pytest.mark.parametrize("walls", [None, ["....", ".#..", "...#", "...."]])
def test_rays_agree_with_marching_in_small_steps(walls):
    fan = Rays(9, 2.0, 25, direction=0.4)
    env = rink.parallel_env(num_agents=4, num_teams=2, observation=fan, map=walls)
    along = np.arange(0, 25, 0.002)
    for seed in range(15):
        seen, scene = env.reset(seed=seed)[0]["agent_0"], env.scene()
        me, *others = [*scene["agents"], *scene["props"]]
        for row, angle in zip(seen, me["heading"] + np.linspace(-0.6, 1.4, 9), strict=True):
            x, y = me["px"] + along * math.cos(angle), me["py"] + along * math.sin(angle)
            blocked = np.hypot((abs(x) - 7).clip(0), (abs(y) - 2).clip(0)) > 3
            if walls:
                blocked |= (x > -4) & (x < 0) & (y > 0) & (y < 4) | (x > 4) & (x < 8) & (y < 0) & (
                    y > -4
                )
            inside = [np.hypot(x - d["px"], y - d["py"]) < d["radius"] for d in others]
            firsts = [along[hit][0] if hit.any() else 99 for hit in (blocked, *inside)]
            assert row[4] * 25 == pytest.approx(min(firsts), abs=0.003)
            assert row[:4].argmax() == [0, 1, 2, 2, 3][np.argmin(firsts)]


def test_discs_slide_and_bounce_at_the_arenas_edge():
    env = started([body(0, 4), body(7, 2)], body(9, 0, vx=2.0, vy=0.0))
    step(env, [1, 2], [3, 4])
    (slider, cornered), (ball,) = env.scene().values()
    assert [slider[key] for key in ("px", "py", "vx", "vy")] == pytest.approx([1, 4.5, 1, 0])
    assert [cornered["px"], cornered["py"]] == pytest.approx([7 + 1.5, 2 + 2])
    assert [ball["px"], ball["vx"]] == pytest.approx([9.75, -1])


def test_no_disc_jumps_a_thin_wall():
    env = started([body(-2, 0)], {"absent": True}, map=["." * 80 + "#" + "." * 79])
    step(env, [9, 1])
    (agent,) = env.scene()["agents"]
    assert -0.5 <= agent["px"] < -0.3
    assert agent["py"] == pytest.approx(1)


def test_cameras_show_the_arena_and_props():
    env = started(
        [body(0.5, 0.5)], body(-3.5, 2.5), observation=Overhead(mode="symbolic"), camera_cell=1.0
    )
    kinds = env.seen["agent_0"][..., 0]
    assert kinds.shape == (10, 20)
    assert (kinds[4, 10], kinds[2, 6], kinds[0, 0], kinds[0, 3]) == (4, BALL, 1, 0)


def test_the_random_bot_is_uniform_in_the_box():
    batch = register(replace(RINK, name="lopsided", arena=plane.Arena(1000, 1000))).batch_env(
        2000, bots={"agent_1": "random"}
    )
    batch.reset(seed=0)
    batch.step(batch.sample_actions(0))
    velocities = batch.state()[:, 9:11]
    quartiles = np.percentile(velocities, [25, 50, 75], axis=0).T
    assert quartiles == pytest.approx(np.array([[-4.5, 0, 4.5], [3.75, 5.5, 7.25]]), abs=0.6)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: started([body(9.9, 0)], {}), "puts agent_0 in a wall"),
        (lambda: started([{}], {}, map=["#"], map_resolution=0.2), "no room"),
        (lambda: started([{}], body(0, 0, spin=1)), "Unknown key of prop 0"),
        (lambda: rink.parallel_env(observation=Laser()), "no arena"),
        (lambda: replace(RINK, props=[7]), "kind of a prop"),
        (lambda: plane.Arena(4, 2, 1.5), "half its shorter side"),
        (lambda: Controls(turn=(1, -1)), "high end of turn"),
    ],
)
def test_bad_input(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()


def test_a_game_with_props_passes_the_checker():
    roles = [Role("seer", observation={"view": Camera(), "rays": Rays(stack=2)}), Role("feeler")]
    check_game(rink, steps=20, roles=roles)


@EXHAUSTIVE
def test_tag_passes_the_checker_in_under_130_lines():
    assert len(TAG.read_text(encoding="utf-8").splitlines()) < 130
    check_game(find_game(str(TAG)), steps=40)


def test_the_rules_of_tag():
    env = register(find_game(str(TAG))).parallel_env()
    env.reset(seed=0, options={"scene": {"agents": [body(0, 0), body(0, 3), body(1, 0)]}})
    assert step(env, [0, 1], [0, 0], [0, 0])[1] == [1, 1, -1]


@pytest.mark.parametrize("example", ["tag", "lean_harvest"])
@EXHAUSTIVE
def test_the_examples_on_the_command_line(cli, example):
    game, short = ROOT / "examples" / f"{example}.py", ("--set", "max_cycles=20")
    played = cli("run", game, *short, "--record", "a.jsonl", "--video", "a.gif", "--json")
    assert cli("replay", "a.jsonl", "--game", game, "--json")["returns"] == played["returns"]
    assert "returns" in cli("eval", game, *short, "--episodes", 3, "--plot", "a.png", "--json")
    pytest.importorskip("safetensors", reason="needs the train extra")
    cli("train", game, *short, "--steps", 100, "--out", "run", "--recipe", "worlds=2")
    assert cli("run", game, "--policy", "run", "--json")["steps"] == [20]


@pytest.mark.parametrize("seed", range(10))
def test_a_fan_is_its_rays_one_by_one(seed):
    for game in map(find_game, (str(TAG), "soccer")):
        sim = Simulation(game, game.make_options())
        sim.reset(seed)
        w, angles = sim.worlds[0], np.random.default_rng(seed).uniform(-4, 4, plane.FAN)
        for lane, angle in enumerate(angles):
            plane.aim_fan(w, lane, math.cos(angle), math.sin(angle))
        plane.cast_fan(w, w.agents[0], 7.0)
        for dx, dy, *found in (plane.fan_ray(w, lane) for lane in range(plane.FAN)):
            assert tuple(found) == plane.cast_ray(w, w.agents[0], dx, dy, 7.0)
