"""Any PettingZoo environment: reading it, refusing it, and evaluating in it. None needs torch."""

import sys
from functools import partial

import numpy as np
import pytest
from gymnasium import spaces
from mpe2 import simple_adversary_v3, simple_spread_v4

from pz_gridworlds import batched, evaluate, foraging_v0, rollouts, snake_v0
from pz_gridworlds.environments.foreign.game import ForeignError, ForeignGame
from pz_gridworlds.environments.foreign.world import ForeignWorld
from pz_gridworlds.policies.policy import PolicyError

from .foreign import COUNTER, QUIZ, Counter, Quiz, changed, resolved

SPREAD = "mpe2.simple_spread_v4:parallel_env"


def started(function, seed=0, **keywords):
    world = ForeignWorld(*resolved(function, **keywords))
    world.reset(seed)
    return world


def test_agents_come_and_go_and_each_end_is_told_once():
    world = started(Counter, limit=4, comes=(0, 0, 2, 0), leaves=(1, None, None, 4))
    assert world.playing == [True, True, False, True]
    assert world.obs[2][""].tolist() == [0, 0, 0]
    steps = [(*world.step([2, 1, 2, 0]), list(world.playing)) for _ in range(4)]
    assert np.array(steps).tolist() == [  # rewards, terminated, truncated, playing
        [[2, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0], [0, 1, 0, 1]],
        [[0, 1, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0], [0, 1, 1, 1]],
        [[0, 1, 2, 0], [0, 0, 0, 0], [0, 0, 0, 0], [0, 1, 1, 1]],
        [[0, 1, 2, 0], [0, 0, 0, 1], [0, 1, 1, 0], [0, 0, 0, 0]],
    ]
    assert [own[""][0] for own in world.obs] == [1, 4, 4, 4]


def test_the_state_is_the_environments_or_else_all_observations():
    assert started(Counter, seed=7).state().tolist() == [0, 0, 7, 0, 1, 7]
    assert started(changed(state=lambda: np.array([[4, 5]]))).state().tolist() == [[4, 5]]
    declared = spaces.Dict(a=spaces.Discrete(2), b=spaces.Box(0, 9, (1,)))
    world = started(changed(state=lambda: {"a": 1, "b": [8]}, state_space=declared))
    assert world.state().tolist() == [0, 1, 8]


@pytest.mark.parametrize("place", ["observation", "infos"])
def test_a_mask_is_read_wherever_it_is_and_random_play_keeps_to_it(place):
    world = started(Quiz, mask=place)
    sign = world.obs[0]["observation"].argmax()
    assert np.flatnonzero(world.obs[0]["action_mask"] == 0).tolist() == [(sign + 1) % 3]
    assert evaluate(Quiz, episodes=200, mask=place)["own_return"] == pytest.approx(2, abs=0.2)


def test_roles_are_agents_with_like_names_and_equal_spaces():
    def roles(function):
        return {role.name: role.seats for role in resolved(function)[1].layout.roles}

    assert roles(simple_adversary_v3.parallel_env) == {"adversary": [0], "agent": [1, 2]}
    assert roles(partial(Counter, names=[0, 1])) == {"agent": [0, 1]}
    unequal = changed(action_space=lambda agent: spaces.Discrete(2 + int(agent[-1])))
    assert roles(unequal) == {"agent_0": [0], "agent_1": [1]}


def test_an_environment_has_one_id_however_it_is_named():
    function = simple_spread_v4.parallel_env
    assert len({ForeignGame(each).id for each in (SPREAD, function, partial(function, N=2))}) == 1
    others = function, simple_adversary_v3.parallel_env, foraging_v0.parallel_env
    assert len({ForeignGame(each).id for each in (*others, snake_v0.parallel_env)}) == 4


def test_returns_are_those_of_a_plain_loop_over_the_same_episodes():
    seeds = []

    def noting(**keywords):
        env = simple_spread_v4.parallel_env(**keywords)
        env.reset = lambda seed, reset=env.reset: seeds.append(seed) or reset(seed)
        return env

    def policy(observation):
        return int(observation[4] > 0) + 1

    report, env = evaluate(noting, policy, episodes=3, N=2), simple_spread_v4.parallel_env(N=2)
    earned = np.zeros(2)
    for seed in seeds[-3:]:
        seen, _ = env.reset(seed)
        while env.agents:
            seen, rewards, *_ = env.step({agent: policy(seen[agent]) for agent in env.agents})
            earned += [*rewards.values()]
    assert report["returns"] == pytest.approx(earned / 3)
    assert report["options"] == {"N": 2}
    assert len({*seeds[-3:]}) == 3


def test_policies_take_the_seats_in_turn_with_the_environments_own_actions():
    class Rising:
        def initial_state(self, count):
            return np.full(count, 4)

        def act(self, observations, state):
            return state + 1, state + 1

    policies = [lambda _: 5, batched(lambda seen: 5 + seen[:, 0].astype(int) // 2), Rising()]
    report = evaluate(Counter, policies, episodes=2, first=5, comes=[0] * 3, leaves=[2, 9, 9])
    assert report["returns"] == [5 + 5, 5 + 5 + 6, 5 + 6 + 7]
    assert report["own_return"] == 10
    assert evaluate(Counter, lambda _: 2, opponents=[lambda _: 1])["returns"] == [6, 3]


def test_the_seed_decides_the_episodes_and_random_play():
    first, again, other = (evaluate(QUIZ, episodes=20, seed=seed) for seed in (1, 1, 2))
    assert first == again
    assert first["returns"] != other["returns"]


@pytest.mark.parametrize(
    ("policy", "keywords", "cause"),
    [
        (lambda _: 3, {}, "pupil_0 gave a wrong action.*0.*2"),
        (lambda _: 0.5, {}, "gave a wrong action"),
        (lambda _: [11.0], {"is_continuous": True}, r"shaped \(1, 1\)"),
        (lambda _: [[np.nan]], {"is_continuous": True}, "finite"),
        (lambda _: 1 / 0, {}, "raised ZeroDivisionError"),
    ],
)
def test_a_policys_mistake_names_it(policy, keywords, cause):
    with pytest.raises(PolicyError, match=cause):
        evaluate(Quiz, policy, **keywords)


def having(**spaces_by_method):
    return changed(**{name: lambda _, own=own: own for name, own in spaces_by_method.items()})


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (having(action_space=spaces.MultiDiscrete([2, 2])), "actions of agent_0 are MultiDiscrete"),
        (having(action_space=spaces.Box(0, 3, (2,), int)), "Discrete, or a Box of floats"),
        (having(action_space=spaces.Discrete(5000)), "5,000 actions, and the limit is 4,096"),
        (having(observation_space=spaces.Dict(a=spaces.Text(5))), "of agent_0 hold Text"),
        (having(observation_space=spaces.Sequence(spaces.Discrete(2))), "hold Sequence"),
        (having(observation_space=spaces.Box(0, 1, (0,))), "are empty"),
        (changed(possible_agents=["a", "a"]), "different names"),
        (changed(reset=lambda seed: {}), "must return observations and infos"),
        (simple_spread_v4.env, "turn-taking"),
        (dict, "must make a PettingZoo ParallelEnv"),
        (simple_spread_v4, "This is a module"),
        (Counter(), "This is a Counter"),
        ("mpe2.simple_tag_v4", "as in 'mpe2.simple_tag_v4:parallel_env'"),
        (lambda: sys.exit(0), "Cannot make.*SystemExit"),
        ("no_such_module:make", "Cannot load the environment.*No module named"),
        ("mpe2.simple_spread_v4:nothing", "Cannot load the environment"),
    ],
)
def test_what_cannot_be_taken_is_refused_with_the_reason(function, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        evaluate(function)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"bots": {"agent_0": "random"}}, "bots needs a game on our engine"),
        ({"preset": "easy"}, "preset needs a game on our engine"),
        ({"scenario": "all"}, "scenario needs a game on our engine"),
        ({"schelling": True}, "Schelling diagram needs a game on our engine"),
        ({"policy": "chef"}, "Bots need a game on our engine"),
        ({"policy": "chat:any"}, "language model needs a game on our engine"),
        ({"limt": 3}, "unexpected keyword argument 'limt'"),
        ({"limit": object()}, "cannot hold limit=.*functools.partial"),
    ],
)
def test_what_needs_our_engine_or_is_no_keyword_is_refused(keywords, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        evaluate(Counter, **keywords)


@pytest.mark.parametrize(
    ("part", "value", "cause"),
    [
        (0, np.zeros(4), r"shaped \(4,\), not \(3,\)"),
        (1, np.inf, "reward that is not finite"),
        (4, {"action_mask": [1, 1, 0]}, "action_mask from the start"),
    ],
)
def test_an_environment_that_breaks_its_word_later_is_stopped(part, value, cause):
    class Liar(Counter):
        def step(self, actions):
            result = super().step(actions)
            if self.time == 2:
                result[part]["agent_1"] = value
            return result

    with pytest.raises(ForeignError, match=f"Liar failed in a step.*{cause}"):
        evaluate(Liar)


def test_episodes_that_never_end_are_refused(monkeypatch):
    monkeypatch.setattr("pz_gridworlds.evaluation.foreign._MOST_STEPS", 50)
    with pytest.raises(ValueError, match="needs episodes that end"):
        evaluate(Counter, limit=None)


def test_the_command_line_evaluates_one_and_says_what_it_cannot_do(cli):
    assert cli("eval", COUNTER, "--set", "limit=2", "--json")["options"] == {"limit": 2}
    assert "agent_1" in cli("eval", COUNTER)
    cli("run", COUNTER, fails_with="Only train, eval and study")


def test_two_roles_are_the_sides_and_both_seatings_are_played():
    options = {"names": ["wolf_0", "wolf_1", "hare_0"], "comes": [0] * 3, "leaves": [9, 9, 1]}
    report = evaluate(Counter, lambda _: 2, opponents=[lambda _: 1], episodes=2, **options)
    assert report["kind"] == "cross_play"
    assert report["returns_as_first"] == [[6, 6], [3, 3]]  # a wolf acts three times
    assert report["returns_as_second"] == [[2, 2], [1, 1]]  # and the hare once
    assert report["cross_play"] == [[4, 4], [2, 2]]
    assert report["joint_returns"] == [[6 + 6 + 2, 6 + 6 + 1], [3 + 3 + 2, 3 + 3 + 1]]


def test_more_roles_take_a_policy_each_and_no_opponents():
    options = {"names": ["a_0", "a_1", "b_0", "c_0"], "comes": [0] * 4, "leaves": [9] * 4}
    policies = [lambda _: 2, lambda _: 1, lambda _: 0]
    assert evaluate(Counter, policies, episodes=2, **options)["returns"] == [6, 6, 3, 0]
    with pytest.raises(ValueError, match="one for each, not 2"):
        evaluate(Counter, policies[:2], **options)
    with pytest.raises(ValueError, match=r"Opponents need two sides.*a, b, c"):
        evaluate(Counter, opponents=["random"], **options)


def test_an_agent_that_comes_back_is_refused():
    class Returning(Counter):
        def arrive(self):
            super().arrive()
            self.agents = self.agents + ["agent_0"] * (self.time == 3)

    with pytest.raises(ForeignError, match="agent_0 came back after its end"):
        evaluate(Returning, limit=5, leaves=(1, None))


def test_an_environment_that_exits_has_failed():
    with pytest.raises(ForeignError, match=r"failed in.*SystemExit\(0\)"):
        evaluate(changed(step=lambda _: sys.exit(0)))


@pytest.mark.parametrize("game", [Counter, COUNTER])
def test_rollouts_say_that_they_need_our_engine(game):
    with pytest.raises(ValueError, match=r"needs a game on our engine.*Counter"):
        rollouts(game, "random")
