"""A policy's memory follows its own seat and world."""

import copy
from pathlib import Path

import numpy as np
import pytest

from pz_gridworlds import Role, Vector, evaluate
from pz_gridworlds.policies import PolicyError
from pz_gridworlds.policies.memory import Memory
from pz_gridworlds.training import League, Seating

from ..helpers import make, make_batch, play, same

STEPS = 24
SNAKES = {"height": 10, "width": 10, "max_cycles": STEPS, "observation": Vector(stack=2)}


class Witness:
    """Remembers its last observation, which a stack of two shows it again, and counts its steps."""

    def __init__(self):
        self.rng, self.rows, self.starts, self.dead = np.random.default_rng(0), 0, 0, 0

    def initial_state(self, count):
        return {"steps": np.zeros(count, int), "seen": (np.zeros((count, 9)),)}

    def act(self, observations, state):
        before, now = observations[:, :9], observations[:, 9:]
        is_dead, is_first = (now == 1).all(axis=1), state["steps"] == 0
        assert np.allclose(now[~is_dead, 6] * STEPS, state["steps"][~is_dead])
        assert same(state["seen"][0][~is_dead & ~is_first], before[~is_dead & ~is_first])
        assert not state["seen"][0][is_first].any()
        self.rows += len(now)
        self.starts += is_first.sum()
        self.dead += is_dead.sum()
        return self.rng.integers(4, size=len(now)), {"steps": state["steps"] + 1, "seen": (now,)}


@pytest.mark.parametrize("respawn_mode", ["any", "all"])
def test_in_a_batch_through_deaths_and_restarts(respawn_mode):
    witness = Witness()
    bots = {"agent_1": witness, "agent_3": witness}
    batch = make_batch("snake", 16, bots=bots, respawn_mode=respawn_mode, num_threads=2, **SNAKES)
    batch.reset(seed=0)
    episodes = 16
    for turn in range(100):
        done = batch.step(batch.sample_actions(turn))[4]["world_done"]
        episodes += done.sum() * (turn < 99)
    assert witness.starts == 2 * episodes > 100
    assert witness.dead > 20 if respawn_mode == "any" else witness.rows < 2 * 16 * 100


def test_in_evaluation_from_both_sides_and_over_several_rounds():
    witness = Witness()
    evaluate("snake", witness, opponents=["circler"], episodes=600, respawn_mode="all", **SNAKES)
    assert witness.starts == 600 * (4 + 2 + 2)


def test_in_a_league_whose_seats_swap():
    latest, past = Witness(), Witness()
    league = League({"agent": latest})
    league.add_snapshot("agent", past)
    seating = Seating(make_batch("snake", 16, num_teams=2, **SNAKES), league, "agent")
    seating.reset(seed=0)
    teams = set()
    for _ in range(5 * STEPS):
        seating.step(latest.rng.integers(4, size=(16, 2)))
        teams.add(int(seating.home_team[0]))
    assert teams == {0, 1}
    assert min(latest.starts, past.starts) > 40


def test_a_copy_of_an_environment_remembers_too():
    env = make("snake", bots={"agent_1": Witness()}, **SNAKES)
    env.reset(seed=0)
    play(env, 5)
    assert same(play(copy.deepcopy(env), 9), play(env, 9))


def test_on_the_command_line_and_in_a_scenario(cli):
    Path("counting.py").write_text(
        "import numpy as np\n"
        "class Turner:\n"
        "    def initial_state(self, count): return np.zeros(count, int)\n"
        "    def act(self, seen, state): return np.where(state == 2, 7, 4), state + 1\n"
    )
    options = ("--set", "num_agents=1", "--set", "max_cycles=9", "--episodes", 2, "--json")
    assert (
        cli("run", "harvest", "--policy", "counting:Turner", *options)["episode_returns"]
        == [[-1]] * 2
    )
    line = ("eval", "harvest", "--policy", "counting:Turner", "--scenario", "visitor_v0", "--json")
    assert cli(*line, "--episodes", 2)["scenarios"]["visitor_v0"]["value"] == -1


def test_any_policy_may_take_a_bots_seat():
    roles = [Role("a"), Role("b", actions=["stay", "fire"])]
    env = make(
        "harvest", roles=roles, bots={"b_0": lambda seen: 1}, collective_reward=True, beam_length=1
    )
    env.reset(seed=0)
    assert (env.agents, env.step({"a_0": 4})[1]) == (["a_0"], {"a_0": -1})


def test_tensors_stay_tensors_and_leave_their_graph():
    torch = pytest.importorskip("torch")
    weight = torch.tensor(0.5, requires_grad=True)

    class Halver:
        def initial_state(self, count):
            return torch.ones(1, dtype=torch.int64).expand(count)

        def act(self, observations, state):
            assert not state.requires_grad
            return state, state * weight

    memory = Memory(3)
    memory.act(Halver(), np.array([0, 2]), None)
    memory.renew([2])
    assert memory.act(Halver(), np.arange(3), None).tolist() == [0.5, 1, 1]


@pytest.mark.parametrize(
    ("initial", "act", "message"),
    [
        (lambda count: np.zeros(7), None, r"initial_state\(2\) has a part shaped \(7,\)"),
        (np.zeros, lambda seen, state: state, "must return a pair"),
        (np.zeros, lambda seen, state: (state, state[:1]), r"shaped \(1,\), not \(2,\)"),
    ],
)
def test_a_faulty_state_is_named(initial, act, message):
    policy = type("Faulty", (), {"initial_state": staticmethod(initial), "act": staticmethod(act)})
    with pytest.raises(PolicyError, match=f"'Faulty' in the seat of agent_0 .*{message}"):
        evaluate("harvest", policy(), episodes=2)
