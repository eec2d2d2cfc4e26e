"""Which setting wins: each that is stated reaches the run, or is refused."""

import json
import random
from pathlib import Path

import pytest

from pz_gridworlds import (
    Camera,
    Role,
    Vector,
    collision_avoidance_v0,
    evaluate,
    load_policy,
    registry,
)
from pz_gridworlds.foundation.settings import Scope

from ..engine.test_shaping import BUSY
from ..helpers import examples, few, make
from .helpers import TINY, TINY_FLAGS, checkpoints, train, trainer_for

pytestmark = pytest.mark.usefixtures("undrawn_curves")
SUBGOALS = {"subgoal_weight": [1, 0, 5_000_000]}
WEIGHTS = ("inequity_alpha", "inequity_beta", "svo_weight")


def dry_run(cli, *flags):
    tables = cli("train", *flags, "--dry-run", "--json")
    return {k: (v["value"], v["source"]) for table in tables.values() for k, v in table.items()}


def test_a_harmless_schedule_changes_nothing(tmp_path):
    def weights(**recipe):
        train("kitchen", 2000, tmp_path, recipe=TINY | recipe, overwrite=True)
        return {k: t.tolist() for k, t in checkpoints.load(tmp_path)[1].items() if "policy/" in k}

    plain = weights()
    assert weights(schedule={"entropy": [0.05, 0.05, 1_000_000]}) == plain == weights(schedule={})
    assert weights(schedule=None) == weights(schedule={"subgoal_weight": None}) != plain


def test_tables_merge_through_every_layer(cli):
    Path("run.toml").write_text("""
        game = "kitchen"
        recipe = { schedule = { entropy = [1, 0, 9], gamma = [0, 1, 9] }, bot_shares.idle = 0.1 }
        [conditions.one]
        recipe = { schedule = { gamma = "none", epochs = [1, 2, 9] }, bot_shares.chef = 0.2 }
    """)
    found = dry_run(cli, "--config", "run.toml", "--recipe", "schedule={minibatch_size: [2, 4, 9]}")
    moves = {"entropy": [1, 0, 9], "epochs": [1, 2, 9], "minibatch_size": [2, 4, 9]}
    assert found["schedule"] == (
        SUBGOALS | moves,
        "subgoal_weight: the recipe of ppo for kitchen; entropy: 'run.toml'; "
        "epochs: the condition 'one'; minibatch_size: --recipe",
    )
    assert found["bot_shares"][0] == {"idle": 0.1, "chef": 0.2}
    assert (
        dry_run(cli, "--config", "run.toml", "--recipe", "bot_shares={}")["bot_shares"][0] is None
    )


def test_a_dry_run_names_each_source_and_writes_nothing(cli):
    flags = "--preset", "10x10-3p-3f", "--set", "num_food=2", "--sharing", "none", "--out", "run"
    found = dry_run(cli, "foraging", *flags)
    assert found["height"] == (10, "the preset '10x10-3p-3f'")
    assert found["num_food"] == (2, "--set")
    assert found["collective_reward"] == (True, "foraging's training options")
    assert found["max_cycles"] == (50, "the default")
    assert found["sharing"] == ("none", "--sharing")
    assert found["worlds"] == (256, "the recipe of ppo for foraging")
    assert "the preset '10x10-3p-3f'" in cli("train", "foraging", *flags, "--dry-run")
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (
            "foraging --set inequity_alpha=5",
            "collective_reward is from 'run.toml', and inequity_alpha is from --set",
        ),
        (
            "foraging --recipe schedule={svo_weight:[1,0,9]}",
            "collective_reward is from 'run.toml', and svo_weight is from the schedule from --rec",
        ),
        (
            "harvest --set fire_cost=5 --recipe schedule={fire_cost:[0,1,9]}",
            "fire_cost=5 from --set would have no effect, since the schedule from --recipe",
        ),
        (
            "harvest --recipe entropy=0.5 --recipe schedule={entropy:[0.5,0,9]}",
            "entropy=0.5 from --recipe would have no effect",
        ),
        (
            "matrix --preset bach_or_stravinsky_repeated --set payoffs=[[3,0],[5,1]]",
            "payoffs is from --set, but column_payoffs would still be from the preset 'bach",
        ),
        ("snake --recipe num_agents=3", "Use --set num_agents="),
        ("harvest --sharing none --recipe sharing=all", "--sharing and --recipe both set sharing"),
        ("soccer --recipe schedule={run_speed:[1,9,9]}", "run_speed.*every role"),
        ("foraging --set map=hedges --set height=9", "height is from --set"),
        ("harvest --recipe hidden=4096 --recipe layers=8 --recipe population=100", r"[\d.]+ GiB"),
        ("harvest --recipe hidden=4096 --recipe worlds=9000 --recipe minibatch_size=1e6", "GiB"),
    ],
)
def test_settings_that_cannot_all_hold_are_refused(cli, flags, message):
    Path("run.toml").write_text("steps = 1\noptions.collective_reward = true")
    cli("train", *flags.split(), "--config", "run.toml", "--out", "run", fails_with=message)
    assert not Path("run").exists()


def test_what_we_supply_gives_way(cli):
    assert dry_run(cli, "foraging", "--set", "inequity_alpha=0")["collective_reward"][0] is False
    moved = dry_run(cli, "warehouse", "--recipe", "schedule={svo_weight: [0, 1, 9]}")
    assert moved["collective_reward"][0] is False
    assert dry_run(cli, "kitchen", "--set", "subgoal_weight=0.5")["schedule"][0] is None
    assert dry_run(cli, "soccer", "--recipe", "window=4")["latest_share"][0] == 0.5
    roles = [Role("envious", inequity_alpha=1.0), Role("plain")]
    assert not trainer_for("foraging", {}, roles=roles).options.collective_reward


def test_an_option_that_another_leaves_no_room_for_is_refused():
    cases = collision_avoidance_v0.generate_cases(1, seed=0)
    with pytest.raises(ValueError, match="generator would have no effect"):
        make("collision_avoidance", cases=cases, generator="circle")
    with pytest.raises(ValueError, match="observation would have no effect"):
        trainer_for("lasertag", {}, roles=[Role("scout", 2, Vector())], observation=Camera())


def test_a_scenario_keeps_the_options_that_a_game_trains_with(cli):
    found = dry_run(cli, "soccer", "--scenario", "match_v0")
    assert (found["progress_reward"][0], found["bots"][1]) == (1, "the scenario 'match_v0'")
    assert dry_run(cli, "soccer", "--set", "scenario=match_v0") == found


def test_a_dry_run_refuses_weights_that_do_not_fit(cli):
    cli("train", "foraging", "--steps", 100, "--out", "first", *TINY_FLAGS)
    flags = "--init", "first", "--recipe", "hidden=99", "--dry-run"
    cli("train", "foraging", *flags, fails_with="Cannot start from 'first': its hidden is")


def test_a_dry_run_says_what_has_no_effect(cli):
    found = dry_run(cli, "cleanup", "--set", "svo_angle=45")
    assert found["svo_angle"] == (45, "--set, but it has no effect while svo_weight is 0")


def test_the_other_half_of_a_preset_may_be_stated():
    mine = {"preset": "bach_or_stravinsky_repeated", "payoffs": [[3, 0], [5, 1]]}
    with pytest.raises(ValueError, match="column_payoffs"):
        make("matrix", **mine)
    assert make("matrix", **mine, column_payoffs=None).options.column_payoffs is None


@pytest.mark.parametrize("weight", WEIGHTS)
@few("foraging", "warehouse", "harvest")
def test_each_shaping_weight_changes_what_is_learnt_from(game, weight, tmp_path):
    if game == "treasure_hunt":
        pytest.skip("its agents are always paid alike")

    def learnt(value):
        def keep(rewards, infos):
            seen.append(rewards.copy())
            return rewards

        seen, options = [], BUSY.get(game, {}) | {weight: value, "max_cycles": 40}
        recipe = TINY | {"worlds": 32, "rollout_steps": 40, "minibatch_size": 2048}
        train(game, 1, tmp_path, recipe=recipe, reward=keep, overwrite=True, **options)
        return [rewards.tolist() for rewards in seen]

    # One update plays the same episodes, whatever they pay.
    assert learnt(0.0) != learnt(1.0) != learnt(2.0)


def test_evaluation_takes_a_schedules_last_value(tmp_path):
    recipe = TINY | {"schedule": {"max_cycles": [10, 100, 10_000]}}
    train("harvest", 1000, tmp_path, recipe=recipe, max_cycles=100)
    assert load_policy(tmp_path).options["max_cycles"] < 20
    assert evaluate("harvest", tmp_path, episodes=1)["options"]["max_cycles"] == 100
    assert evaluate("harvest", tmp_path, episodes=1, max_cycles=7)["options"]["max_cycles"] == 7


def test_a_run_starts_from_one_of_the_same_request(cli):
    flags = "train", "matrix", "--preset", "stag_hunt_repeated", "--set", "max_cycles=9"
    cli(*flags, *TINY_FLAGS, "--steps", 1, "--out", "first")
    cli(*flags, *TINY_FLAGS, "--steps", 1, "--out", "second", "--init", "first")
    assert load_policy("second").options == load_policy("first").options


# A property: requests are drawn at random, and made in every way that there is.


def drawn(game, rng):
    """Some of a table's keys for each of four layers: the file, a condition, a sweep and flags."""
    found = registry.find(game)
    rewards = [k for k in found.options.names() if k.endswith(("_reward", "_cost", "_weight"))]
    roles = [role.settings for role in found.options.roles or ()]
    own = [k for k in rewards if type(getattr(found.options, k)) is float and k != "svo_weight"]
    own = [
        k
        for k in own
        if k not in found.options.names(Scope.FIXED) and not any(k in r for r in roles)
    ]
    presets = [k for k, v in found.presets.items() if "roles" not in v and "arena" not in k]
    choices = {
        ("options", "collective_reward"): [True, False],
        ("options", rng.choice(WEIGHTS)): [0.0, 0.5],
        ("options", "max_cycles"): [5, 8],
        **{("options", name): [0.25, 0.5] for name in own[:2]},
        **({("options", "preset"): presets} if presets else {}),
        ("recipe", "entropy"): [0.02, 0.03],
        ("recipe", "hidden"): [4, 6],
        ("recipe", "minibatch_size"): [8, 12],
        ("recipe", "sharing"): ["none", "role"],
        ("recipe", "bot_shares", "idle"): [0.25],
        ("recipe", "bot_shares", "random"): [0.25],
        ("recipe", "schedule", "entropy"): [[0.01, 0.02, 100]],
        ("recipe", "schedule", "gamma"): [[0.5, 0.75, 100]],
        **{("recipe", "schedule", name): [[1, 0.5, 100]] for name in own[:1]},
    }
    layers = [
        {path: rng.choice(values) for path, values in choices.items() if rng.random() < 0.14}
        for _ in range(4)
    ]
    layers[0] = (
        {("recipe", k): v for k, v in TINY.items()} | {("options", "max_cycles"): 6} | layers[0]
    )
    taken = {path[:2] for path in layers[1]}
    layers[2] = {p: v for p, v in layers[2].items() if len(p) == 2 and p not in taken}
    return layers


def nested(stated):
    tables = {"options": {}, "recipe": {}}
    for (*path, key), value in stated.items():
        table = tables
        for name in path:
            table = table.setdefault(name, {})
        table[key] = value
    return tables


def contradicts(options, recipe):
    ends = {key: move[1] for key, move in recipe.get("schedule", {}).items()}
    is_moved = any((options | recipe).get(key, end) != end for key, end in ends.items())
    return is_moved or (options.get("collective_reward") and any(map(options.get, WEIGHTS)))


def as_toml(game, file, condition, sweep):
    def lines(stated, show=json.dumps):
        return "".join(f"{'.'.join(path)} = {show(value)}\n" for path, value in stated.items())

    swept = lines(sweep, lambda value: json.dumps([value]))
    start = f"game = '{game}'\nsteps = 40\nseeds = [0]\nevaluate.episodes = 1\n"
    return f"{start}{lines(file)}[sweep]\n{swept}[conditions.one]\n{lines(condition)}"


def as_flags(stated):
    flags = []
    for (table, key, *entry), value in stated.items():
        text = json.dumps({entry[0]: value} if entry else value)
        flags += ["--set" if table == "options" else "--recipe", f"{key}={text}"]
    return flags


def settings_of(folder):
    stored = checkpoints.load(folder)[0]
    return stored.get("first_options", stored["options"]), stored["recipe"]


@few("foraging", "kitchen", "matrix")
def test_every_stated_value_reaches_the_run_or_is_refused(game, cli, monkeypatch):
    pytest.importorskip("loky", reason="needs the train extra")
    monkeypatch.setattr("pz_gridworlds.studies.figures.files_of", lambda *_: {})
    for seed in range(examples(30).max_examples):
        file, condition, sweep, flags = drawn(game, random.Random(f"{game} {seed}"))
        stated = file | condition | sweep | flags
        options, recipe = nested(stated).values()
        Path("run.toml").write_text(as_toml(game, file, condition, sweep))
        Path("study.toml").write_text(as_toml(game, file | sweep, condition | flags, {}))
        command = "train", "--config", "run.toml", *as_flags(flags), "--out"
        if contradicts(options, recipe):
            with pytest.raises(ValueError, match="would have no effect"):
                train(game, 40, f"python{seed}", recipe=recipe, **options)
            cli(*command, f"flags{seed}", fails_with="would have no effect")
            cli("study", "study.toml", "--out", f"study{seed}", fails_with="would have no effect")
            assert not list(Path().glob(f"*[a-z]{seed}"))
            continue

        trainers = []
        train(game, 400, f"python{seed}", recipe=recipe, callback=trainers.append, **options)
        played, learnt = trainers[-1].batch.options, trainers[-1].algorithm.recipe
        ends = {key: move[1] for key, move in recipe.get("schedule", {}).items()}
        preset = registry.find(game).presets.get(options.get("preset"), {})
        wanted = {k: v for k, v in preset.items() if isinstance(v, int | float)} | options | recipe
        for key, value in (wanted | ends).items():
            if key not in ("preset", "schedule"):
                assert getattr(played if hasattr(played, key) else learnt, key) == value, (
                    seed,
                    key,
                )
        assert not (played.collective_reward and any(getattr(played, k) for k in WEIGHTS))
        if game == "kitchen" and "subgoal_weight" not in options | ends:
            assert played.subgoal_weight > 0.99

        cli(*command, f"flags{seed}")
        cli(*command, f"flags{seed}", "--resume", "--steps", 120)
        cli(*command, f"init{seed}", "--init", f"python{seed}")
        cli("study", "study.toml", "--out", f"study{seed}")
        others = f"flags{seed}", f"init{seed}", f"study{seed}/one.seed0"
        assert [*map(settings_of, others)] == [settings_of(f"python{seed}")] * 3, seed
