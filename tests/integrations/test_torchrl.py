import numpy as np
import pytest

from ..helpers import few, make
from .reference import options_for

pytest.importorskip("torchrl", reason="needs the torchrl extra")

from torchrl.envs.utils import check_env_specs

from pz_gridworlds.integrations.torchrl import wrap

pytestmark = few("snake", "collision_avoidance")


def test_specs(game):
    check_env_specs(wrap(make(game, **options_for(game))))


@pytest.mark.parametrize("keywords", [{}, {"seed": 3}])
def test_a_seed_gives_its_episodes_from_the_first(keywords):
    env, plain = wrap(make("foraging"), **keywords), make("foraging")
    if not keywords:
        env.set_seed(3)
    for seed in (3, None):
        plain.reset(seed=seed)
        np.testing.assert_equal(env.reset()["state"].numpy(), plain.state())


def test_roles_become_groups():
    env = wrap(make("lasertag", preset="squads"))
    check_env_specs(env)
    assert env.group_map["scout"] == ["scout_0", "scout_1"]
    assert env.rollout(3)["scout", "observation", "map"].shape == (3, 2, 11, 15, 1)


def test_a_rollout_is_the_plain_episode_through_early_deaths(game):
    env, plain = wrap(make(game, **options_for(game))), make(game, **options_for(game))
    rollout = env.rollout(99, tensordict=env.reset(seed=5), auto_reset=False)
    plain.reset(seed=5)
    for entry in rollout:
        actions = dict(zip(plain.possible_agents, entry["agent", "action"].tolist(), strict=True))
        observations, rewards, terminated, truncated, infos = plain.step(actions)
        np.testing.assert_equal(entry["next", "state"].numpy(), plain.state())
        for agent, seen in observations.items():
            own = entry["next", "agent"][plain.possible_agents.index(agent)]
            np.testing.assert_equal(own["observation"].numpy(), seen)
            assert own["reward"].item() == pytest.approx(rewards[agent])
            wanted = {key: pytest.approx(float(value)) for key, value in infos[agent].items()}
            assert {key: value.item() for key, value in own["info"].items()} == wanted
            assert (own["terminated"], own["truncated"]) == (terminated[agent], truncated[agent])
    assert not plain.agents
    assert game != "snake" or not rollout["agent", "mask"].all()


@pytest.mark.parametrize("options", [{"preset": "mixed"}, {"min_agents": 2}])
def test_empty_seats_are_masked(options):
    env, plain = (
        wrap(make("collision_avoidance", **options)),
        make("collision_avoidance", **options),
    )
    counts = set()
    for seed in range(10):
        first = env.rollout(99, tensordict=env.reset(seed=seed), auto_reset=False)[0]
        plain.reset(seed=seed)
        assert first["agent", "mask"].tolist() == [a in plain.agents for a in plain.possible_agents]
        counts.add(len(plain.agents))
    assert min(counts) < 4


def test_an_info_that_appears_later_stops_nothing():
    env = wrap(inner := make("harvest"))
    inner.set_options(inequity_alpha=1.0)  # which brings the info `unshaped_reward`
    assert env.rollout(2)["next", "agent", "info", "alive"].all()
