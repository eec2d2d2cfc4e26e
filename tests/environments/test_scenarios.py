"""A scenario as an environment."""

import pytest

from pz_gridworlds import evaluate

from ..helpers import few, make, make_batch, module, play


def test_its_bots_take_their_seats_in_each_form():
    assert make("harvest", scenario="policed_v0").options.bots == {
        f"agent_{k}": "punisher" for k in (2, 3, 4)
    }
    assert module("harvest").env(scenario="policed_v0").possible_agents == ["agent_0", "agent_1"]
    assert make_batch("lasertag", scenario="sentries_v0").reset(seed=0)[0].shape[:2] == (4, 1)


def test_it_plays_the_episode_that_evaluation_scores():
    env = make("lasertag", scenario="duel_v0")
    env.reset(seed=3)
    earned = 0
    while env.agents:
        earned += env.step({"agent_0": 7})[1]["agent_0"]
    report = evaluate("lasertag", lambda _: 7, scenario="duel_v0", episodes=1, seed=3)
    assert report["scenarios"]["duel_v0"]["value"] == earned > 0


def test_options_may_change_it_but_not_its_size():
    env = make("snake", scenario="pillars_v0", max_cycles=3)
    env.reset(seed=0)
    assert (env.options.map, len(play(env, 9))) == ("pillars", 3)
    assert make("collision_avoidance", scenario="circle_v0").options.end_mode == "all"
    with pytest.raises(ValueError, match="has 4 agents"):
        make("snake", scenario="pillars_v0", num_agents=2)
    with pytest.raises(ValueError, match="Did you mean 'pillars_v0'"):
        make("snake", scenario="pillars")


def test_run_takes_one(cli):
    line = ("run", "cleanup", "--scenario", "residents_v0", "--policy", "cleaner", "--json")
    players = cli(*line, "--set", "max_cycles=5")["players"]
    assert list(players.values()) == [*["cleaner"] * 4, "free_rider"]


@few("lasertag", "collision_avoidance")
def test_the_idle_player_stays_where_it_is(game):
    if game == "snake":
        pytest.skip("a snake cannot")
    env = make(game, scenario="idle_v0")
    env.reset(seed=0)
    before = env.scene()["agents"][-1]
    play(env, 2)
    places = before.keys() & {"row", "col", "facing", "px", "py", "x", "y", "heading"}
    after = env.scene()["agents"][-1]
    assert len(places) >= 2
    assert {key: after[key] for key in places} == pytest.approx(
        {key: before[key] for key in places}
    )
