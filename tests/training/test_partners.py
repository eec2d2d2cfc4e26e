"""Frozen partners in training, and the checkpoints that `@` names."""

import shutil

import pytest

from pz_gridworlds import Camera, Role, Vector, evaluate, load_policy, rollouts

from ..helpers import EXHAUSTIVE
from .helpers import PPO, SNAKES, TINY, Plain, checkpoints, log, train, trainer_for
from .test_killed import die, outcome

# isort: split
import torch

THREE = {"num_agents": 3, "max_cycles": 5}
GREEDY = TINY | {"greedy": True, "hidden": 32}
FRAMES = {"observation": Camera(2, 2, 2, mode="symbolic", stack=2), "colour_mode": "fixed"}


class Still(PPO):
    def act(self, outputs):
        return torch.zeros_like(outputs.values).long()


def stubborn(folder, actions, game="lasertag", recipe=None, **options):
    """A run whose members each always take one of these actions."""
    train(game, 1, folder, recipe=TINY | (recipe or {}), **options)
    header, tensors = checkpoints.load(folder)
    for member, action in zip(header["members"], actions, strict=True):
        tensors[f"policy/{member}/head.bias"][..., action] = 1000
    checkpoints.save(folder / checkpoints.LATEST, header, tensors)
    return str(folder)


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    """Partners that always take the actions 1, 2, 3 and 4."""
    folder = tmp_path_factory.mktemp("pool")
    return [
        stubborn(folder / "pair", [1, 2], recipe={"population": 2}),
        stubborn(folder / "wide", [3], recipe={"hidden": 12, "memory": "lstm"}),
        stubborn(folder / "other", [4], **FRAMES),
    ]


def test_each_episode_draws_a_seat_for_the_learner_and_one_partner_for_the_rest(pool):
    recipe = {"partners": [*pool, "idle"], "worlds": 2, "rollout_steps": 1500}
    trainer = trainer_for("lasertag", recipe, **THREE)
    rollout, idle = trainer.collect(), trainer.batch.action_names("agent_0").index("noop")
    assert idle not in (1, 2, 3, 4)
    assert (rollout.active.sum(dim=2) == 1).all()
    assert (rollout.members == ~rollout.active).all()
    assert (rollout.actions == rollout.infos["action_taken"]).all()
    seats, others = rollout.active.long().argmax(dim=2), rollout.actions[~rollout.active]
    first, second = others.view(1500, 2, 2).unbind(dim=2)
    assert (first == second).all()
    for drawn in (seats, first):
        assert (drawn[1:] == drawn[:-1])[~rollout.starts[1:]].all()
    for world in range(2):
        starts = rollout.starts[:, world]
        pairs = zip(seats[starts, world].tolist(), first[starts, world].tolist(), strict=True)
        assert {*pairs} == {(seat, action) for seat in range(3) for action in (1, 2, 3, 4, idle)}
    shares = [(first == action).float().mean() for action in (1, 2, 3, 4, idle)]
    assert shares == pytest.approx([0.2] * 5, abs=0.06)


def test_the_learner_takes_a_whole_team_and_roles_keep_their_own_members(tmp_path):
    roles = [Role("a"), Role("b", actions=["forward", "noop", "fire"])]
    options = {"roles": roles, "num_teams": 2, "max_cycles": 3}
    partner = stubborn(tmp_path, [4, 2], **options)
    rollout = trainer_for("lasertag", {"partners": [partner], "worlds": 16}, **options).collect()
    assert {*map(tuple, rollout.active.flatten(0, 1).tolist())} == {
        (True, True, False, False),
        (False, False, True, True),
    }
    for part, action in zip(rollout.parts, [4, 2], strict=True):
        assert (part.actions[~part.active] == action).all()


def test_a_bot_that_no_world_holds_for_now_survives_a_schedule(pool):
    recipe = {"partners": [pool[1], "random"], "worlds": 1, "rollout_steps": 30}
    trainer = trainer_for("lasertag", recipe, algorithm=Still, max_cycles=30)
    played = []
    for update in range(12):
        trainer.batch.set_options(reward_on_tag=update)
        rollout = trainer.collect()
        played.append({*rollout.actions[~rollout.active].tolist()})
    assert {3} in played
    assert all(actions == {3} or len(actions) > 4 for actions in played)


def test_partners_with_memory_or_other_sensors_play_as_they_do_alone(tmp_path):
    names = [str(tmp_path / str(seed)) for seed in range(3)]
    for seed, name in enumerate(names):
        train("lasertag", 1, name, recipe=GREEDY | {"memory": "mingru"}, seed=seed, **FRAMES)
    recipe = {"partners": names, "worlds": 8, "rollout_steps": 24}
    rollouts = []
    for sensors in (FRAMES, {"observation": Vector()}):
        trainer = trainer_for("lasertag", recipe, algorithm=Still, max_cycles=7, **sensors)
        torch.manual_seed(0)
        rollouts.append(trainer.collect())
    alike, unlike = rollouts
    assert torch.equal(alike.actions, unlike.actions)
    assert len(alike.actions.unique()) > 2

    agrees = []
    for policy in map(load_policy, names):
        state, actions = policy.initial_state(16), []
        for obs, starts in zip(alike.obs, alike.starts, strict=True):
            state[starts.repeat_interleave(2).numpy()] = 0
            chosen, state = policy.act(obs.flatten(0, 1).numpy(), state)
            actions.append(torch.from_numpy(chosen).view(8, 2))
        agrees.append(((torch.stack(actions) == alike.actions) | alike.active).all(dim=2))
    episodes, players = alike.starts.cumsum(dim=0) * 8 + torch.arange(8), set()
    for episode in episodes.unique():
        fitting = [k for k, each in enumerate(agrees) if each[episodes == episode].all()]
        assert fitting
        players |= {*fitting} if len(fitting) == 1 else set()
    assert players == {0, 1, 2}


def test_a_killed_run_goes_on_unchanged_without_its_partners_files(pool, tmp_path):
    names = [shutil.copytree(each, tmp_path / "pool" / str(k)) for k, each in enumerate(pool)]
    train("lasertag", 1, tmp_path / "pool" / "3", recipe=GREEDY | {"memory": "lstm"}, **FRAMES)
    names += [tmp_path / "pool" / "3", "hunter", names[0]]
    recipe = {"worlds": 16, "rollout_steps": 12, "hidden": 8, "partners": names}
    train("lasertag", 3000, tmp_path / "whole", max_cycles=11, recipe=recipe)
    die("lasertag", tmp_path / "broken", recipe=recipe)
    shutil.rmtree(tmp_path / "pool")
    train("lasertag", None, tmp_path / "broken", resume=True)
    assert outcome(tmp_path / "broken") == outcome(tmp_path / "whole")


def test_the_log_and_the_steps_count_only_the_learner(tmp_path):
    recipe = TINY | {"partners": "chef"}
    report = train("kitchen", 64, tmp_path, recipe=recipe, max_cycles=8)
    assert report["steps"] == 64
    assert checkpoints.load(tmp_path)[0]["turns"] == 2  # of 4 worlds, 8 steps and one cook
    assert sum(int(row["episodes"]) for row in log(tmp_path)) in range(4, 9)
    assert float(log(tmp_path)[-1]["explained_variance"]) <= 1


@pytest.mark.parametrize(
    ("game", "keywords"),
    [
        ("foraging", {"algorithm": "qmix"}),
        ("collision_avoidance", {"min_agents": 2}),
        pytest.param(
            "snake", SNAKES | {"algorithm": Plain, "observation": Vector()}, marks=EXHAUSTIVE
        ),
        pytest.param("soccer", {}, marks=EXHAUSTIVE),
        pytest.param("matrix", {}, marks=EXHAUSTIVE),
        pytest.param("harvest", {"recipe": {"sharing": "none"}}, marks=EXHAUSTIVE),
        pytest.param("warehouse", {"recipe": {"population": 2}}, marks=EXHAUSTIVE),
        pytest.param("treasure_hunt", {"recipe": {"critic": "central"}}, marks=EXHAUSTIVE),
    ],
)
def test_any_game_and_algorithm_trains_with_its_own_past(game, keywords, tmp_path):
    keywords = {"max_cycles": 6} | keywords
    recipe = TINY | keywords.pop("recipe", {})
    train(game, 600, tmp_path / "a", recipe=recipe, **keywords)
    recipe |= {"partners": [f"{tmp_path / 'a'}@0.5", tmp_path / "a", "random"]}
    assert train(game, 200, tmp_path / "b", recipe=recipe, **keywords)["steps"] >= 200
    before, after = (
        load_policy(f"{tmp_path / 'b'}@{share}", algorithm=keywords.get("algorithm"))
        for share in (0, 1)
    )
    for old, new in zip(before.members.values(), after.members.values(), strict=True):
        assert any(not torch.equal(old.weights[key], new.weights[key]) for key in old.weights)


def test_continuous_actions_reach_the_game_on_its_own_scale(tmp_path):
    options = {"action_mode": "command", "max_cycles": 9}
    train("collision_avoidance", 1, tmp_path, recipe=GREEDY, **options)
    trainer = trainer_for("collision_avoidance", {"partners": [tmp_path]}, **options)
    rollout, policy = trainer.collect(), load_policy(tmp_path)
    theirs = (rollout.members[0] == 1) & rollout.infos["alive"][0]
    wanted, _ = policy.act(rollout.obs[0][theirs].numpy(), policy.initial_state(int(theirs.sum())))
    middle, reach = trainer.groups[0].network.action_scale
    assert theirs.any()
    assert middle + reach * rollout.actions[0][theirs].numpy() == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize(
    ("game", "recipe", "options", "message"),
    [
        ("snake", {}, {}, "plays 'lasertag_v0', not 'snake_v0'"),
        ("lasertag", {}, {"roles": [Role("agent", 2, actions=["fire"])]}, "does not fit agent_0"),
        ("lasertag", {}, {"bots": {"agent_1": "idle"}}, "two or more teams"),
        ("lasertag", {"self_play": True}, {}, "self_play from recipe= would have no effect"),
        ("lasertag", {"bot_shares": {"idle": 0.1}}, {}, "bot_shares from recipe= would have no"),
        ("lasertag", {"partners": ["huntre"]}, {}, "Did you mean 'hunter'"),
        ("lasertag", {"partners": ["os:getcwd"]}, {}, "no bot, checkpoint or run's folder"),
        ("lasertag", {"partners": ["nowhere@0.5"]}, {}, "no file or folder 'nowhere@0.5'"),
    ],
)
def test_what_cannot_be_a_partner_is_refused_before_training(
    pool, tmp_path, game, recipe, options, message
):
    with pytest.raises(ValueError, match=message):
        train(game, 10, tmp_path / "run", recipe=TINY | {"partners": pool} | recipe, **options)
    assert not (tmp_path / "run").exists()


def test_a_share_names_the_checkpoint_of_that_tenth(tmp_path):
    run = tmp_path / "run"
    train("lasertag", 2560, run, recipe=TINY | {"self_play": False}, max_cycles=9)  # 64 at a time

    def steps_at(share):
        return load_policy(f"{run}@{share}").description["steps"]

    assert [steps_at(share) for share in (0, 0.1, ".5", 0.7, 1)] == [0, 256, 1280, 1792, 2560]
    assert evaluate("lasertag", f"{run}@0.5", episodes=1)["policy"] == f"{run}@0.5"
    train("lasertag", 1, tmp_path / "next", init=f"{run}@0.5", recipe=TINY)
    started, half = (
        checkpoints.load(each)[1]
        for each in (
            tmp_path / "next/history/0000000000.safetensors",
            run / "history/0000001280.safetensors",
        )
    )
    assert all(torch.equal(started[key], half[key]) for key in half)

    (run / "history/0000001280.safetensors").unlink()
    for share, message in [
        (0.5, "no checkpoint at 0.5 of its 2,560 steps.* 0.4, 0.6, "),
        (0.25, "no checkpoint at 0.25"),
        (50, "must lie between 0 and 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            steps_at(share)
    with pytest.raises(ValueError, match="a run's folder must stand before @"):
        load_policy(f"{run / checkpoints.LATEST}@0.5")
    train("lasertag", 5120, run, resume=True)
    assert [steps_at(share) for share in (0.15, 0.5, 0.6)] == [768, 2560, 3072]


@pytest.mark.parametrize("sharing", ["role", "none"])
def test_members_that_do_not_mix_meet_only_themselves_and_their_own_past(sharing):
    recipe = {"population": 3, "mix_members": False, "sharing": sharing, "worlds": 24, "window": 2}
    trainer = trainer_for("lasertag", recipe | {"self_play": True}, max_cycles=3)
    (group,) = trainer.groups
    numbers = torch.tensor([int(name[-1]) for name in group.members])
    for member, number in enumerate(numbers):
        group.network.weights_of(member)["head.bias"][..., number] = 1000
    group.take_snapshot()
    rollout = trainer.collect()
    assert not rollout.active.all()
    assert (rollout.actions[..., 0] == rollout.actions[..., 1]).all()
    assert (rollout.actions[rollout.active] == numbers[rollout.members[rollout.active]]).all()
    assert rollout.actions[0, :, 0].bincount().tolist() == [8, 8, 8]


@pytest.mark.parametrize(("mixes", "pairs"), [(False, 3), (True, 9)])
def test_they_also_keep_together_in_a_match(tmp_path, mixes, pairs):
    recipe = {"population": 3, "mix_members": mixes, "self_play": False}
    run = stubborn(tmp_path, [1, 2, 3], recipe=recipe)
    actions = rollouts("lasertag", run, episodes=100, max_cycles=1, seed=0)["actions"][:, 0]
    assert len({*map(tuple, actions)}) == pairs
