"""What the two promises cover, as data. `python -m tests.pinning` adds entries and changes none."""

import dataclasses
import hashlib
import inspect
import json
import re
from importlib import import_module
from pathlib import Path

import numpy as np
import typer

from pz_gridworlds import Camera, Maze, Overhead, Vector, registry
from pz_gridworlds.cli import app
from pz_gridworlds.foundation.serialise import to_plain
from pz_gridworlds.policies.naming import shipped_checkpoints

from .helpers import DATA, GAMES, ROOT, make

PINNED = DATA / "pinned"
CODE = re.compile(r"```.*?```|`[^`]+`|^from .*|^::: \S+", re.S | re.M)  # all of an example
SENSORS = {"near": Camera(3, 1, 2, mode="grey"), "map": Overhead(mode="symbolic"), "self": Vector()}
VARIED = {
    "snake": {"colour_mode": "random", "food_mode": "only_one", "map": "rooms"},
    "lasertag": {"map": Maze(11, 13, num_respawns=6), "num_agents": 6, "num_teams": 2},
    "harvest": {"timeout_steps": 7, "colour_mode": "relative", "inequity_alpha": 5.0},
    "cleanup": {"waste_mode": "per_step", "collective_reward": True},
    "collision_avoidance": {"num_agents": 5, "map": "pillars"},
    "treasure_hunt": {"map": "small3", "num_agents": 4, "refresh_rate": 9},
    "foraging": {"preset": "10x10-3p-3f-2s", "num_agents": 4, "food_levels": "2024"},
    "matrix": {"preset": "running_with_scissors_arena", "respawn_delay": 7},
    "kitchen": {
        "map": ["XOPXDSX", "O1.2.3P", "X..4..X", "XDXSXOX"],
        "num_agents": 4,
        "cook_time": 4,
        "random_start": True,
        "subgoal_weight": 0.5,
    },
    "warehouse": {"map": "pillars", "num_agents": 5, "two_stage": True, "sight": 2},
    "soccer": {"action_mode": "discrete", "progress_reward": 1.0},
}
# Those that each game had when its episodes were pinned.
BOTS = {"collision_avoidance": ("orca", "noncoop", "static", "random")}
ON_THE_PLANE = ("collision_avoidance", "soccer")
MODULES = [
    "",
    *(f".{game}_v0" for game in GAMES),
    ".engine",
    ".engine.plane",
    ".viewer",
    ".training",
]
FURTHER = {
    ".environments.parallel": ["GameEnv"],
    ".environments.batch": ["BatchEnv"],
    ".policies": ["PolicyError"],
    ".evaluation.plots": ["plot"],
    ".integrations.gymnasium": ["vector_env", "SingleAgentEnv"],
    ".integrations.supersuit": ["preprocess", "vector_env"],
    ".integrations.sb3": ["vec_env"],
    ".integrations.torchrl": ["wrap", "batched_env"],
    ".integrations.rllib": ["register_games", "role_of", "ppo_config", "train"],
    ".studies": ["run_study", "StudyError"],
}


def action_from(picks, seat, space):
    if space.shape:
        return np.frombuffer(picks, np.int8)[4 * seat : 4 * seat + 4] / 128
    return picks[seat] % int(space.n)


def episodes(game, varied):
    """Seeded play, with actions from a formula. The varied kind has every bot in it."""
    names = BOTS.get(game, registry.find(game).bots)
    seats = make(game, **VARIED[game]).possible_agents[1:]
    bots = dict(zip(seats, names, strict=False))
    env = make(game, **(VARIED[game] | {"bots": bots, "observation": SENSORS} if varied else {}))
    is_exact, seen, total = game not in ON_THE_PLANE, hashlib.sha256(), 0.0
    env.reset(seed=2026)
    returns = dict.fromkeys(env.possible_agents, 0.0)
    for turn in range(300 if is_exact else 60):
        if not env.agents:
            env.reset()
        picks = hashlib.sha256(str(turn).encode()).digest()
        actions = {a: action_from(picks, k, env.action_space(a)) for k, a in enumerate(env.agents)}
        observations, rewards, *_ = env.step(actions)
        for agent, observation in observations.items():
            returns[agent] += rewards[agent]
            for array in observation.values() if isinstance(observation, dict) else [observation]:
                seen.update(array.tobytes())
                total += float(np.mean(array, dtype=float))
    return {
        "returns": returns,
        "scene": env.scene(),
        "seen": seen.hexdigest() if is_exact else total,
    }


def maps_and_options(game):
    found = registry.find(game)
    options = found.make_options()
    facts = {f"option {name}": repr(getattr(options, name)) for name in options.names()}
    for kind, named in (("map", found.maps), ("preset", found.presets)):
        for name, value in named.items():
            facts[f"{kind} {name}"] = hashlib.sha256(
                json.dumps(to_plain(value)).encode()
            ).hexdigest()[:12]
    return facts


def versioned_policies(game):
    return {
        name: hashlib.sha256(Path(path).read_bytes()).hexdigest()[:12]
        for name, path in shipped_checkpoints(registry.find(game)).items()
        if name != "trained"
    }


def public_names(module):
    """Each name's parameters: `name=default`, with a `*` before those that are keyword-only."""
    loaded, names = import_module(f"pz_gridworlds{module}"), {}
    for name in FURTHER.get(module) or loaded.__all__:
        value = getattr(loaded, name)
        members = inspect.getmembers(value) if inspect.isclass(value) else []
        own = [(f"{name}.{key}", member) for key, member in members if _is_ours(key, member, value)]
        names |= {key: _parameters(member) for key, member in [(name, value), *own]}
    return names


def shown_in_the_manual(names):
    """Of `public_names`, those that the manual uses, with the keywords that it uses."""
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*.py")]
    texts = (page.read_text(encoding="utf-8") for page in pages)
    code = [c for text in texts for c in CODE.findall(text)]
    words = {*re.findall(r"\w+", " ".join(code))}
    return {
        name: [
            p
            for p in parameters
            if p[0] != "*" or "=" not in p or re.match(r"\*(\w+)", p)[1] in words
        ]
        for name, parameters in names.items()
        if {*name.split(".")} <= words
    }


def _is_ours(name, member, owner):
    """The methods of settings and games are the engine's business."""
    source = getattr(getattr(member, "fget", member), "__module__", None) or ""
    is_internal = owner.__module__.startswith("pz_gridworlds.engine") or "sensors" in source
    return (
        source.startswith("pz_gridworlds")
        and not name.startswith("_")
        and not is_internal
        and name not in ("names", "table", "check_action")
    )


def _is_plain_class(value):
    return (
        inspect.isclass(value)
        and "engine" not in value.__module__
        and "Error" not in value.__name__
    )


def _is_made_by_the_trainer(value):
    """No program calls these classes."""
    homes = ("base", "ppo", "q_learning", "rollout", "policies")
    is_trainers = inspect.isclass(value) and value.__module__.startswith("pz_gridworlds.training")
    return is_trainers and value.__module__.endswith(homes) and value.__name__ != "StateEncoder"


def _parameters(value):
    if _is_made_by_the_trainer(value) or not callable(value):
        return []
    is_ours = (getattr(value, "__module__", None) or "").startswith("pz_gridworlds")
    if not (
        is_ours
        and (inspect.isroutine(value) or dataclasses.is_dataclass(value) or _is_plain_class(value))
    ):
        return []
    listed = []
    for p in inspect.signature(value).parameters.values():
        is_plain = isinstance(p.default, int | float | str | None)
        default = "" if p.default is p.empty else f"={p.default!r}" if is_plain else "=..."
        listed.append(
            "**" if p.kind is p.VAR_KEYWORD else "*" * (p.kind is p.KEYWORD_ONLY) + p.name + default
        )
    return listed


def flags():
    main = typer.main.get_command(app)
    commands = {**main.commands, "": main}
    return {
        name: [o for p in c.params for o in (*p.opts, *p.secondary_opts)]
        for name, c in commands.items()
    }


def present():
    return {
        "episodes": {
            f"{g}_v0 {'varied' if v else 'default'}": episodes(g, v) for g in GAMES for v in (0, 1)
        },
        "games": {f"{game}_v0": maps_and_options(game) for game in GAMES},
        "policies": {f"{game}_v0": versioned_policies(game) for game in GAMES},
        "names": {
            module: shown_in_the_manual(public_names(module)) for module in [*MODULES, *FURTHER]
        },
        "flags": {"pz-gridworlds": flags()},
    }


if __name__ == "__main__":
    for topic, groups in present().items():
        path = PINNED / f"{topic}.json"
        for group, entries in (
            json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
        ).items():
            if topic == "flags":
                entries = {k: list(dict.fromkeys(v + groups[group][k])) for k, v in entries.items()}
            if topic == "names":  # a signature may have grown
                now = groups.get(group, {})
                entries = {
                    k: now[k] if set(v) < set(now.get(k, ())) else v for k, v in entries.items()
                }
            groups[group] = entries | groups.get(group, {}) | entries  # in the order that they had
        lines = (
            f"{json.dumps(group)}: {{\n"
            + ",\n".join(f"  {json.dumps({k: v})[1:-1]}" for k, v in entries.items())
            + "\n}"
            for group, entries in groups.items()
        )
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
