"""Training on any PettingZoo environment."""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from mpe2 import simple_speaker_listener_v4, simple_spread_v4
from scipy import stats

from ..environments.foreign import COUNTER, Counter, Fragile, Quiz, changed
from ..helpers import EXHAUSTIVE
from .helpers import TINY, TINY_FLAGS, Plain, checkpoints, log, train

# isort: split
import torch
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array

from pz_gridworlds import evaluate, foraging_v0, load_policy
from pz_gridworlds.environments.foreign.game import ForeignError, ForeignGame
from pz_gridworlds.foundation.layers import ARGUMENTS, Layer
from pz_gridworlds.training import PPO, QMIX
from pz_gridworlds.training.runs import starting
from pz_gridworlds.training.runs.settling import Request, settled

SPREAD = "mpe2.simple_spread_v4:parallel_env"
METHODS = {
    "ippo": {"recipe": {"sharing": "none"}},
    "mappo": {"recipe": {"critic": "central"}},
    "qmix": {"algorithm": "qmix"},
    "vdn": {"algorithm": "vdn"},
    "iql": {"algorithm": "iql"},
}


def tiny(method):
    return METHODS[method] | {"recipe": TINY | METHODS[method].get("recipe", {})}


def weights(folder):
    return checkpoints.under("policy", checkpoints.load(folder)[1])


def has_learnt(folder):
    first = weights(min(Path(folder, "history").iterdir()))
    return {k.partition("/")[0] for k, own in weights(folder).items() if not own.equal(first[k])}


def test_a_rollout_holds_what_the_environment_gave():
    options = {"limit": 3, "leaves": (2, None), "first": 5}
    layers = [Layer(ARGUMENTS, options)], [Layer(ARGUMENTS, TINY | {"critic": "central"})]
    trainer = starting.begin(Request(ForeignGame(Counter), *layers, 0))[0]
    rollouts = trainer.collect(), trainer.collect()

    def both(name):
        return torch.cat([getattr(each, name) for each in rollouts])

    time = (torch.arange(16) % 3)[:, None].expand(16, 4)
    assert both("obs")[..., 1, 0].equal(time.float())
    assert both("next_obs")[..., 1, 0].equal(time + 1.0)
    assert both("active").equal(torch.stack([time < 2, time < 3], dim=2))
    assert both("terminated").equal(torch.stack([time == 1, time < 0], dim=2))
    assert both("truncated").equal(torch.stack([time < 0, time == 2], dim=2))
    assert both("starts").equal(time == 0)
    assert both("rewards").equal((both("actions") + 5.0) * both("active"))
    assert both("state").equal(both("obs").flatten(2))
    assert both("next_state").equal(both("next_obs").flatten(2))
    assert not both("next_values")[both("terminated")].any()
    assert both("next_values")[both("truncated")].all()
    assert len(both("obs")[::3, :, 0, 2].unique()) > 20  # of the seeds of 24 episodes


@pytest.mark.parametrize(
    ("keywords", "method", "steps"),
    [
        ({"mask": "observation", "shown": "discrete"}, "ippo", 20_000),
        ({"mask": "infos"}, "qmix", 20_000),
        ({"shown": "nested", "is_continuous": True}, "mappo", 20_000),
        pytest.param({"mask": "infos", "shown": "scalar"}, "mappo", 80_000, marks=EXHAUSTIVE),
        pytest.param({"shown": "grey"}, "ippo", 20_000, marks=EXHAUSTIVE),
        pytest.param({"shown": "colour"}, "vdn", 20_000, marks=EXHAUSTIVE),
        pytest.param({"mask": "observation"}, "iql", 20_000, marks=EXHAUSTIVE),
    ],
)
def test_the_default_recipe_learns_the_quiz(tmp_path, keywords, method, steps):
    """Chance earns a third of the 4 points, or half with a mask."""
    given = METHODS[method] | {"recipe": METHODS[method].get("recipe", {}) | {"greedy": True}}
    train(Quiz, steps, tmp_path, **given, **keywords)
    assert evaluate(Quiz, tmp_path, episodes=30)["own_return"] > 3.5

    env, policy, earned = (
        Quiz(**keywords),
        load_policy(tmp_path, "pupil_0" if method == "ippo" else None),
        0,
    )
    space = env.observation_space("pupil_0")
    for seed in range(30):  # by hand, in the environment's own terms, which its step checks
        seen, infos = env.reset(seed)
        batch = concatenate(space, [*seen.values()], create_empty_array(space, 2))
        masks = {"action_mask": [own.get("action_mask") for own in infos.values()]}
        actions, _ = policy.act(batch, policy.initial_state(2), masks)
        earned += sum(env.step(dict(zip(seen, actions, strict=True)))[1].values())
    assert earned / 60 > 3.5 / 4


@pytest.mark.parametrize("method", METHODS)
def test_simple_spread_trains_resumes_and_is_evaluated(tmp_path, method):
    train(SPREAD, 100, tmp_path, N=2, max_cycles=5, **tiny(method))
    assert train(simple_spread_v4.parallel_env, 200, tmp_path, resume=True)["steps"] == 256
    assert has_learnt(tmp_path) == ({"agent_0", "agent_1"} if method == "ippo" else {"agent"})
    assert float(log(tmp_path)[-1]["mean_return"]) < 0
    report = evaluate(SPREAD, tmp_path, episodes=2)
    assert (report["options"], len(report["returns"])) == ({"N": 2, "max_cycles": 5}, 2)


@EXHAUSTIVE
@pytest.mark.parametrize("method", ["ippo", "mappo", "qmix"])
def test_simple_spread_is_learnt(tmp_path, method):
    train(SPREAD, 200_000 if method == "qmix" else 100_000, tmp_path, **METHODS[method])
    learnt, chance = (evaluate(SPREAD, each, episodes=100) for each in (tmp_path, "random"))
    assert learnt["own_return_ci"][0] > chance["own_return_ci"][1]


@pytest.mark.parametrize(
    ("method", "is_continuous"), [("mappo", False), ("qmix", False), ("ippo", True)]
)
def test_agents_with_unequal_spaces_train(tmp_path, method, is_continuous):
    make = simple_speaker_listener_v4.parallel_env
    train(make, 100, tmp_path, max_cycles=5, continuous_actions=is_continuous, **tiny(method))
    specs = {k.partition("_")[0]: own.spec for k, own in load_policy(tmp_path).members.items()}
    sizes = {role: (*spec.space.shape, spec.outputs) for role, spec in specs.items()}
    assert sizes == {"speaker": (3, 3), "listener": (11, 5)}  # as in mpe2's manual
    assert len(has_learnt(tmp_path)) == 2
    assert evaluate(make, tmp_path, episodes=2)["own_return"] < 0


@pytest.mark.filterwarnings("ignore:.*render method without")  # in its own reset
def test_one_of_pettingzoos_games_with_pictures_trains(tmp_path):
    from pettingzoo.butterfly.cooperative_pong.cooperative_pong import parallel_env

    recipe = TINY | {"worlds": 2, "rollout_steps": 2, "epochs": 1, "critic": "central"}
    train(parallel_env, 16, tmp_path, recipe=recipe, max_cycles=3)
    spec = load_policy(tmp_path).members["paddle"].spec
    assert (spec.inputs[""].form, spec.state.form) == ("pixels", "pixels")
    assert has_learnt(tmp_path) == {"paddle"}
    assert evaluate(parallel_env, tmp_path, episodes=1)["agents"] == ["paddle_0", "paddle_1"]


def test_the_default_recipe_shrinks_for_large_pictures_but_a_stated_one_stays():
    def recipe_for(side, **stated):
        space = spaces.Box(0, 255, (side, side, 3), np.uint8)
        game = ForeignGame(changed(observation_space=lambda _: space))
        recipe = settled(Request(game, [], [Layer(ARGUMENTS, stated)], 0)).recipe
        return recipe.worlds, recipe.minibatch_size

    assert recipe_for(32) == (32, 768)
    assert recipe_for(512) == (5, 21)  # 256 MiB and 32 MiB, at 1.5 MiB for each agent step
    assert recipe_for(512, worlds=8, minibatch_size=64) == (8, 64)


def test_qmix_alone_scales_down_large_costs():
    def scale(algorithm, first, **stated):
        layers = [Layer(ARGUMENTS, {"first": first})], [Layer(ARGUMENTS, stated)]
        request = Request(ForeignGame(Counter), *layers, 0, algorithm=algorithm)
        return settled(request).recipe.reward_scale

    assert scale(QMIX, -5) == 0.1 / (2 * 5)
    assert scale(QMIX, 5) == scale(PPO, -5) == scale(QMIX, -5, reward_scale=1) == 1


class Team(torch.nn.Module):
    joint = True

    def __init__(self):
        super().__init__()
        self.heads = torch.nn.Linear(3, 4)

    def forward(self, obs):
        outputs = self.heads(obs + obs.mean(dim=1, keepdim=True))
        return {"logits": outputs[..., :3], "values": outputs[..., 3]}


class Joint(PPO):
    @classmethod
    def network(cls, spec, recipe):
        return Team()


@pytest.mark.parametrize(
    ("algorithm", "recipe"),
    [
        (Plain, {}),
        (Joint, {}),
        (PPO, {"memory": "mingru", "population": 2, "self_play": True}),
        (PPO, {"critic": "team", "sharing": "all", "schedule": {"entropy": [0.1, 0, 50]}}),
    ],
)
def test_a_users_method_and_any_recipe_take_agents_that_come_and_go(tmp_path, algorithm, recipe):
    options = {"limit": 4, "comes": (0, 1), "leaves": (2, None)}
    train(Counter, 100, tmp_path, algorithm=algorithm, recipe=TINY | recipe, **options)
    assert has_learnt(tmp_path)
    report = evaluate(Counter, tmp_path, algorithm=algorithm, episodes=20)
    assert report["returns"] == pytest.approx([2, 3], abs=1.5)  # an action earns 0 to 2


def test_the_log_has_plain_returns_and_a_reward_hook_changes_only_what_is_learnt(tmp_path):
    constant = changed(action_space=lambda _: spaces.Discrete(1, start=2), leaves=(1, None))
    train(constant, 40, tmp_path, recipe=TINY, reward=lambda rewards, _: rewards * 10)
    row = log(tmp_path)[-1]
    assert [float(row[f"unshaped_return/agent_{seat}"]) for seat in (0, 1)] == [2, 6]
    assert float(row["learnt_reward"]) == 20


def test_keywords_come_back_as_they_were_given(tmp_path):
    given = []

    def make(**keywords):
        given.append(keywords)
        return Counter()

    keywords = {"size": (3, [4]), "table": {"a": None, "b": 1.0}, "limit": None, "name": "x"}
    train(make, 10, tmp_path, recipe=TINY, **keywords)
    train(make, 100, tmp_path, resume=True)
    evaluate(make, tmp_path, episodes=1)
    assert all(each == keywords for each in given)
    report = evaluate(make, tmp_path, episodes=1, table={"b": 2})
    assert given[-1] == keywords | {"table": {"a": None, "b": 2}}
    assert "was trained with table={'a': None, 'b': 1.0}" in report["notes"][-1]


def test_a_checkpoint_is_refused_where_it_does_not_belong(tmp_path):
    run, other, ours = (tmp_path / name for name in "abc")
    train(Counter, 10, run, recipe=TINY)
    train(Counter, 10, other, recipe=TINY, limit=5)
    train("foraging", 10, ours, recipe=TINY)
    for attempt, cause in {
        partial(evaluate, Quiz, run): "environment = 'counter', but here that is 'quiz'",
        partial(evaluate, Quiz, other): "It got limit from",
        partial(evaluate, Counter, run, first=1): "trained with actions = 'Discrete.3.'",
        partial(evaluate, Counter, [run, other]): "State the limit that they should meet with",
        partial(evaluate, Counter, ours): "environment = 'foraging_v0'",
        partial(evaluate, "foraging", run): "plays .*Counter",
        partial(train, Quiz, 99, run, resume=True): "Cannot resume: the run's game",
        partial(train, Counter, 99, run, resume=True, limit=4): "Cannot resume: the run's limit",
        partial(
            train, partial(Counter, 3, (0, 0), (9, 9), 1), 99, run, resume=True
        ): "the actions of agent",
    }.items():
        with pytest.raises(ValueError, match=cause):
            attempt()


def test_a_run_starts_from_the_weights_of_another(tmp_path):
    train(Counter, 100, tmp_path / "a", recipe=TINY)
    train(Counter, 10, tmp_path / "b", init=tmp_path / "a", recipe=TINY, limit=9)
    first = weights(min((tmp_path / "b" / "history").iterdir()))
    torch.testing.assert_close(first, weights(tmp_path / "a"), rtol=0, atol=0)


def test_a_checkpoint_never_imports_the_environment_that_it_names(tmp_path, monkeypatch, cli):
    source = "from tests.environments.foreign import Counter\ndef make(): return Counter()"
    Path("named_once.py").write_text(source, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    train("named_once:make", 10, "run", recipe=TINY)
    del sys.modules["named_once"]
    assert load_policy("run").game == "named_once:make"
    assert "trained in named_once:make" in evaluate(Counter, "run", episodes=20)["notes"][-1]
    cli("train", "--out", "run", "--resume", fails_with="Say which game")
    assert "named_once" not in sys.modules


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"bots": {"agent_0": "random"}}, "bots needs a game on our engine"),
        ({"recipe": {"partners": ["random"]}}, "partners needs a game on our engine"),
        ({"recipe": {"bot_shares": {"random": 0.5}}}, "bot_shares needs a game on our engine"),
        ({"recipe": {"schedule": {"limit": [1, 2, 9]}}}, "limit.*needs a game on our engine"),
        ({"device": "cuda"}, "cuda.*needs a game on our engine"),
        ({"device": "cudasim"}, "cudasim.*needs a game on our engine"),
        ({"processes": 0}, "processes"),
        ({"game": "foraging", "processes": 2}, "processes is for other PettingZoo environments"),
        ({"game": Quiz, "algorithm": "qmix", "is_continuous": True}, "discrete actions.*if it has"),
        ({"game": lambda env=Counter(): env}, "a new environment each time"),  # noqa: B008
        (
            {"game": simple_speaker_listener_v4.parallel_env, "recipe": {"sharing": "all"}},
            "differs",
        ),
    ],
)
def test_what_cannot_train_is_refused_before_a_folder_is_made(tmp_path, keywords, cause):
    with pytest.raises(ValueError, match=cause):
        train(steps=10, out=tmp_path / "run", **{"game": Counter} | keywords)
    assert not (tmp_path / "run").exists()


def test_several_processes_give_the_weights_of_one(tmp_path):
    import multiprocessing

    before = {*multiprocessing.active_children()}
    for processes in (1, 2):
        keywords = {"recipe": TINY | {"worlds": 3, "critic": "central"}, "processes": processes}
        train(lambda: Counter(leaves=(2, None)), 150, tmp_path / str(processes), **keywords)
    torch.testing.assert_close(weights(tmp_path / "1"), weights(tmp_path / "2"), rtol=0, atol=0)
    assert {*multiprocessing.active_children()} <= before


@pytest.mark.parametrize(
    ("processes", "fate", "cause"),
    [
        (1, "raise", "Fragile failed in a step.*the simulator is on fire"),
        (2, "die", "Fragile died, with the exit code 7"),
        pytest.param(2, "raise", "failed in a step.*the simulator is on fire", marks=EXHAUSTIVE),
    ],
)
def test_a_failing_environment_stops_the_run_which_can_resume(tmp_path, processes, fate, cause):
    trap, run = tmp_path / "trap", tmp_path / "run"

    def spring(trainer):
        if trainer.updates == 2:
            trap.write_text(fate, encoding="utf-8")

    keywords = {"recipe": TINY, "save_seconds": 0, "trap": str(trap), "processes": processes}
    with pytest.raises(ForeignError, match=cause):
        train(Fragile, 999, run, callback=spring, algorithm=Plain, **keywords)
    assert checkpoints.load(run)[0]["steps"] == 128
    trap.unlink()
    assert train(Fragile, 192, run, resume=True, algorithm=Plain)["steps"] == 192


def test_an_observation_that_is_not_finite_stops_the_run(tmp_path):
    blind = changed(observe=lambda agents: dict.fromkeys(agents, np.full(3, np.nan)))
    with pytest.raises(ForeignError, match="an observation or a state that is not finite"):
        train(blind, 10, tmp_path)


def test_the_command_line_trains_a_function_in_a_file(cli):
    source = "from tests.environments.foreign import Counter\ndef make(**k): return Counter(**k)"
    Path("mine.py").write_text(source, encoding="utf-8")
    flags = "--set", "limit=2", "--out", "run", *TINY_FLAGS
    planned = cli("train", "mine.py:make", *flags, "--dry-run", "--json")
    assert planned["options"] == {"limit": {"value": 2, "source": "--set"}}
    assert "Next: pz-gridworlds eval" in cli("train", "mine.py:make", "--steps", 50, *flags)
    assert cli("eval", "mine.py:make", "--policy", "run", "--json")["options"] == {"limit": 2}
    assert json.loads(Path("run/provenance.json").read_text(encoding="utf-8"))[0]["game_code"]
    cli("train", COUNTER, "--out", "b", "--steps", 9, "--set", "n=1", fails_with="Cannot make")


@EXHAUSTIVE
def test_our_own_game_passed_as_a_strangers_reaches_the_native_score(tmp_path):
    def score(game, seed):
        train(game, 1_000_000, tmp_path, seed=seed, overwrite=True, collective_reward=True)
        return evaluate(game, tmp_path, episodes=300, collective_reward=False)["total_return"]

    native, foreign = (
        [score(game, seed) for seed in range(3)] for game in ("foraging", foraging_v0.parallel_env)
    )
    assert np.mean(foreign) >= np.mean(native) - stats.t.ppf(0.975, 2) * stats.sem(native) > 0.95


class Paying(Counter):
    """Every action earns 2, and in step `when`, agent_1 gets 1000 more."""

    def __init__(self, when=None, **keywords):
        super().__init__(**keywords)
        self.when = when

    def action_space(self, agent):
        return spaces.Discrete(1, start=2)

    def step(self, actions):
        result = super().step(actions)
        if self.time == self.when:
            result[1]["agent_1"] = result[1].get("agent_1", 0) + 1000
        return result


@pytest.mark.parametrize("method", ["mappo", "qmix"])
def test_the_log_and_evaluation_agree_on_an_agent_that_never_comes(tmp_path, method):
    train(Paying, 40, tmp_path, comes=(0, 9), **tiny(method))
    assert float(log(tmp_path)[-1]["mean_return"]) == (6 + 0) / 2
    assert evaluate(Paying, tmp_path, episodes=2)["own_return"] == (6 + 0) / 2


@pytest.mark.parametrize("when", [1, 2])
def test_pay_before_an_agents_first_action_is_credited_to_it(tmp_path, when):
    train(Paying, 100, tmp_path, recipe=TINY, when=when, comes=(0, 2))
    assert float(log(tmp_path)[-1]["mean_return/agent_1"]) == 1002
    assert evaluate(Paying, tmp_path, episodes=2)["returns"] == [6, 1002]


@pytest.mark.parametrize("keywords", [{"leaves": (None, 1)}, {"comes": (0, 9)}])
def test_pay_that_no_action_can_be_credited_with_stops_the_run(tmp_path, keywords):
    with pytest.raises(ForeignError, match="paid 1000 to agent_1, which has no action left"):
        train(Paying, 40, tmp_path, recipe=TINY, when=2, **keywords)


def test_plain_keywords_that_partial_binds_are_options(tmp_path):
    train(partial(Paying, limit=2, comes=np.zeros(2)), 10, tmp_path, recipe=TINY)
    report = evaluate(Paying, tmp_path, episodes=2)
    assert (report["options"], report["returns"]) == ({"limit": 2}, [4, 4])
    longer = partial(Paying, limit=7)
    report = evaluate(longer, tmp_path, episodes=2)
    assert report["returns"] == [14, 14]
    assert "trained with limit=2, and plays with limit=7" in report["notes"][-1]
    assert evaluate(longer, tmp_path, episodes=2, limit=1)["returns"] == [2, 2]
    for other in longer, partial(Paying, limit=np.array(7)):
        with pytest.raises(ValueError, match="Cannot resume: the run's limit"):
            train(other, 99, tmp_path, resume=True)


def test_a_file_may_be_edited_or_moved_but_its_namesake_is_another_game(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def written(folder, limit):
        Path(folder).mkdir(exist_ok=True)
        source = f"from tests.environments.foreign import Counter\nmake = lambda: Counter({limit})"
        Path(folder, "env.py").write_text(source, encoding="utf-8")
        return f"{folder}/env.py:make"

    train(written("A", 3), 10, "run", recipe=TINY)
    with pytest.raises(ValueError, match="env:make was in another file, with other contents"):
        train(written("B", 4), 100, "run", resume=True)
    assert train(written("C", 3), 100, "run", resume=True)["steps"] == 128
    assert train(written("C", 30), 150, "run", resume=True)["steps"] == 192


@pytest.mark.parametrize(
    "actions",
    [spaces.Discrete(3, start=-1), spaces.Box(np.float32([2, 0]), np.float32([3, np.inf]))],
)
def test_a_loaded_policy_takes_and_gives_what_the_environment_does(tmp_path, actions):
    seen = spaces.Tuple([spaces.Discrete(2, start=4), spaces.MultiDiscrete([2], start=[-1])])
    make = changed(
        action_space=lambda _: actions,
        observation_space=lambda _: seen,
        observe=lambda agents: dict.fromkeys(agents, (5, np.array([-1]))),
    )
    train(make, 10, tmp_path, recipe=TINY)
    policy = load_policy(tmp_path, seed=0)
    state, batch = policy.initial_state(200), (np.full(200, 5), np.full((200, 1), -1))
    chosen, _ = policy.act(batch, state)
    assert all(map(actions.contains, chosen))
    assert len(np.unique(chosen)) >= 3
    with pytest.raises(ValueError, match=r"observations in Discrete\(2, start=4\)"):
        policy.act((batch[0] - 2, batch[1]), state)


def test_a_loaded_policy_asks_for_the_masks_that_came_in_infos(tmp_path):
    train(Quiz, 10, tmp_path, recipe=TINY, mask="infos")
    policy = load_policy(tmp_path)
    seen, state = np.zeros((20, 3)), policy.initial_state(20)
    assert {*policy.act(seen, state, {"action_mask": [[0, 0, 1]] * 20})[0]} == {2}
    with pytest.raises(ValueError, match=r"needs infos=.'action_mask': masks., shaped .20, 3"):
        policy.act(seen, state)
