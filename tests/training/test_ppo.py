"""The algorithm: rollouts, advantages, and who learns from what."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pytest
from gymnasium import spaces

from pz_gridworlds import Camera, Role, Vector, engine, evaluate, register

from .helpers import train, trainer_for

# isort: split
import torch

from pz_gridworlds.policies.networks.network import Inputs
from pz_gridworlds.training import rollout

SNAKES = {"respawn_mode": "all", "height": 10, "width": 10, "max_cycles": 9}


def collected(trainer, steps=20, watch=lambda *_: None):
    learners = [cohort.learners for cohort in trainer.cohorts]
    opponents = [lanes for cohort in trainer.cohorts for lanes in cohort.opponents]
    return rollout.collect(trainer.worlds, learners, opponents, steps, watch)


def test_advantages_are_those_of_stable_baselines3():
    buffers = pytest.importorskip("stable_baselines3.common.buffers")
    rng, shape = np.random.default_rng(0), (30, 4, 3)
    values, rewards, last_values = rng.normal(size=(3, 31, 4, 3)).astype(np.float32)
    terminated, truncated = (ending := rng.integers(8, size=shape)) == 0, ending == 1
    played = rollout.Rollout(
        [], None, values, rewards[:30], terminated, truncated, last_values[:30]
    )

    box, done = spaces.Box(0, 1), (terminated | truncated).reshape(30, 12)
    theirs = buffers.RolloutBuffer(30, box, box, "cpu", gae_lambda=0.8, gamma=0.9, n_envs=12)
    theirs.rewards[:] = (rewards[:30] + 0.9 * last_values[:30] * truncated).reshape(
        30, 12
    )  # as its PPO does
    theirs.values[:], theirs.episode_starts[1:] = values[:30].reshape(30, 12), done[:-1]
    theirs.compute_returns_and_advantage(torch.from_numpy(values[30].ravel()), done[-1])
    assert rollout.advantages(played, 0.9, 0.8).reshape(30, 12) == pytest.approx(
        theirs.advantages, abs=1e-5
    )


def test_the_team_critic_takes_the_mean_of_those_who_play():
    values = np.float32([[[1, 3, 10, 99]], [[2, 6, 20, 99]]])
    playing, never = np.array([[[1, 1, 1, 0]]] * 2, bool), np.zeros((1, 1, 4), bool)
    played = rollout.Rollout(
        [], playing, values, np.ones((1, 1, 4), np.float32), never, never, values[:1] * 0
    )
    estimates = rollout.advantages(played, 0.5, 1, teams=np.array([0, 0, 1, 1]))
    assert estimates[0, 0, :3].tolist() == [1 + 0.5 * 4 - 2, 1 + 0.5 * 4 - 2, 1 + 0.5 * 20 - 10]


@pytest.mark.parametrize("memory", ["mingru", "lstm"])
@pytest.mark.parametrize(
    ("game", "options", "recipe"),
    [
        ("snake", SNAKES, {"population": 3, "self_play": True, "window": 2}),
        (
            "collision_avoidance",
            {"action_mode": "continuous", "max_cycles": 9},
            {"sharing": "none"},
        ),
    ],
)
def test_replayed_log_probabilities_are_those_of_the_rollout(game, options, recipe, memory):
    trainer = trainer_for(game, recipe | {"memory": memory, "learning_rate": 0.03}, **options)
    for _ in range(3):  # so that the memory matters, and a rollout starts in mid-episode
        trainer.update(10**6)
    (experience,) = collected(trainer).experiences
    network, blank = experience.lanes.network, np.zeros(experience.playing.shape)
    samples, mask = experience.samples(blank, blank), 0
    assert experience.inputs.starts[:, 1:].any()
    for part in experience.minibatches(samples, 25, np.random.default_rng(0)):
        torch.testing.assert_close(
            network.evaluate_actions(network(part.inputs)[0], part.actions)[0], part.log_probs
        )
        mask += part.mask.sum()
    assert mask == experience.playing.sum()

    uncleared = samples.inputs._replace(starts=torch.zeros_like(samples.inputs.starts))
    assert not torch.allclose(
        network.evaluate_actions(network(uncleared)[0], samples.actions)[0], samples.log_probs
    )


@pytest.mark.parametrize("critic", ["own", "central"])
def test_a_truncated_episode_is_worth_its_final_observation_and_state(critic):
    trainer = trainer_for(
        "harvest", {"critic": critic, "sharing": "none"}, max_cycles=17, map="garden"
    )
    steps, network = [], trainer.cohorts[0].network
    played, checked = collected(trainer, watch=lambda step, _: steps.append(step)), 0
    for time, step in enumerate(steps):
        if (done := step.infos["world_done"]).any():
            obs = torch.from_numpy(step.last_seen["agent"][""]).transpose(0, 1)
            inputs = Inputs({"": obs}, torch.zeros(5, done.sum(), 0), None)
            if critic == "central":
                state = torch.from_numpy(step.infos["final_state"]).expand(5, -1, -1, -1, -1)
                inputs = inputs._replace(
                    state=state, seats=torch.arange(5)[:, None].expand(5, done.sum())
                )
            wanted = network(inputs)[1].detach().numpy().T
            assert played.last_values[time, done] == pytest.approx(wanted, abs=1e-6)
            assert played.values[time + 1, done] != pytest.approx(wanted, abs=1e-6)
            checked += done.sum()
    assert checked >= 4


@pytest.mark.parametrize("optimiser", ["adam", "muon"])
def test_independent_learners_share_nothing(optimiser):
    """One agent's huge rewards would reach the others through any common clip or normalisation."""
    recipe = {"sharing": "none", "memory": "mingru", "optimiser": optimiser}
    sensors = {
        "view": Camera(2, 2, 2, mode="symbolic"),
        "picture": Camera(1, 1, 1),
        "self": Vector(),
    }
    weights = []
    for bonus in (0, 1e4):
        trainer = trainer_for(
            "harvest", recipe, lambda r, _, b=bonus: r + np.eye(5)[0] * b, observation=sensors
        )
        trainer.update(10**6)
        weights.append(trainer.weights())
    changed = {
        name.split("/")[1]
        for name in weights[0]
        if not torch.equal(weights[0][name], weights[1][name])
    }
    assert changed == {"agent_0"}


def test_padding_is_never_trained_on():
    trainer = trainer_for("snake", {}, observation=Vector(), **SNAKES)
    (experience,) = collected(trainer).experiences
    blank = np.zeros(experience.playing.shape)
    parts = list(
        experience.minibatches(experience.samples(blank, blank), 16, np.random.default_rng(0))
    )
    obs = torch.cat([part.inputs.obs[""][part.mask == 1] for part in parts])
    assert len(obs) == experience.playing.sum() < 20 * 4 * 4
    assert not (obs == 1).all(dim=1).any()  # what a dead snake observes


@pytest.mark.parametrize(("latest_share", "seats"), [(0, 4), (0.5, 6), (1, 8)])
def test_snapshots_steps_are_never_trained_on(latest_share, seats):
    trainer = trainer_for("lasertag", {"self_play": True, "latest_share": latest_share})
    trainer.update(10**6)
    assert trainer.steps == seats * 8


def test_the_pool_holds_the_last_snapshots_and_plays_the_other_team():
    roles = [Role("raider", 2, team=0), Role("keeper", team=1)]
    trainer = trainer_for(
        "lasertag", {"self_play": True, "latest_share": 0, "window": 2}, roles=roles
    )
    past = []
    for _ in range(5):
        past.append(trainer.weights()["policy/keeper/head.bias"].clone())
        trainer.update(10**6)
    tensors = trainer.all_tensors()
    torch.testing.assert_close(
        [tensors[f"pool/keeper/{age}/head.bias"] for age in range(2)], past[3:]
    )
    raiders, keepers = trainer.cohorts
    assert (
        set(raiders.learners.worlds.ravel()) == set(keepers.opponents[0].worlds.ravel()) == {0, 2}
    )


def test_a_population_is_seated_at_random_in_each_episode():
    trainer = trainer_for(
        "lasertag", {"self_play": False, "population": 3, "worlds": 24}, max_cycles=2
    )
    (experience,) = collected(trainer, 200).experiences
    member_of = np.zeros((200, 48), int)
    np.put_along_axis(
        member_of, experience.slots.transpose(1, 0, 2).reshape(200, 48), np.arange(48) // 16, 1
    )
    assert (member_of[::2] == member_of[1::2]).all()  # nobody moves within an episode
    pairs = 3 * member_of[::2, ::2] + member_of[::2, 1::2]
    assert np.bincount(pairs.ravel()) / pairs.size == pytest.approx(1 / 9, abs=0.025)
    assert len(set(pairs[:, 0])) == 9


@dataclass(frozen=True, kw_only=True)
class CueOptions(engine.GridOptions):
    num_agents: engine.AgentCount = 1


class CueWorld(engine.GridWorld):
    cue: int


def show_cue(w):
    engine.spawn(w, w.agents[0])
    w.cue = engine.below(w, 2)
    w.ground[engine.cell_at(w, 0, 1)] = 3 + w.cue


def ask_later(w):
    w.ground[engine.cell_at(w, 0, 1)] = engine.FLOOR
    if w.time == 5:
        w.agents[0].reward = 1.0 if w.agents[0].action == w.cue else 0.0
        engine.terminate(w.agents[0])


CUE = engine.GridGame(
    name="cue",
    options=CueOptions,
    world=CueWorld,
    actions=IntEnum("Answer", ["RED", "BLUE"], start=0),
    reset=show_cue,
    step=ask_later,
    observation=Camera(1, 1, 1, rotate=False),
    maps={"cell": ["P."]},
    look=engine.Look(
        (*engine.basic_kinds(), engine.Kind("red", (200, 0, 0)), engine.Kind("blue", (0, 0, 200)))
    ),
)


@pytest.mark.parametrize(
    ("memory", "low", "high"), [("none", 0.44, 0.56), ("mingru", 0.9, 1), ("lstm", 0.9, 1)]
)
def test_only_memory_recalls_a_cue_that_was_shown_once(tmp_path, memory, low, high):
    register(CUE)
    train(CUE, 200_000, tmp_path, recipe={"memory": memory})
    assert low <= evaluate(CUE, tmp_path, episodes=1000)["returns"][0] <= high
