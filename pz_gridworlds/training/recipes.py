"""How to train: the settings that every algorithm has, and the built-in algorithms' own."""

from __future__ import annotations

import dataclasses
import inspect
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from ..foundation import checks
from ..foundation.settings import Fixed, Probability, Range, Schedule, Settings, setting
from ..policies.specs import Depth, Memory, Width

Count = Annotated[int, Range(1, 2**20)]
Small = Annotated[float, Range(0, 1)]
Weight = Annotated[float, Range(0, 1e6)]


@dataclass(frozen=True, kw_only=True)
class CommonRecipe(Settings):
    """The settings of every algorithm. `descriptions()` says what each means."""

    _is_named = False

    sharing: Fixed[Literal["all", "role", "none"]] = setting(
        "role", "Who shares a policy: all agents, each role, or none for independent learners"
    )
    population: Fixed[Annotated[int, Range(1, 100)]] = setting(
        1, "Independent members of each policy, which change seats at random between episodes"
    )
    mix_members: Fixed[bool] = setting(
        True, "Whether a population's members meet each other, or each plays only with itself"
    )
    self_play: Fixed[bool] = setting(False, "Whether learners also meet snapshots of their past")
    window: Fixed[Annotated[int, Range(1, 100)]] = setting(8, "The snapshots kept of each policy")
    latest_share: Fixed[Probability] = setting(
        0.5, "Of the worlds without bots, the share in which self-play meets no snapshot"
    )
    bot_shares: Fixed[Mapping[str, float] | None] = setting(
        None, "For some of the game's bots, the share of worlds in which one team meets that bot"
    )
    snapshot_every: Count = setting(10, "The updates between two snapshots")
    partners: Fixed[Sequence[str] | None] = setting(
        None, "Frozen policies, of which each episode draws one for all teams but the learner's"
    )

    worlds: Fixed[Count] = setting(64, "The worlds that play at once")
    rollout_steps: Fixed[Annotated[int, Range(2, 2**14)]] = setting(
        32, "The steps of each world that one update learns from"
    )
    minibatch_size: Annotated[int, Range(2, 2**20)] = setting(
        1024, "The agent steps of each policy in a minibatch"
    )
    epochs: Annotated[int, Range(1, 100)] = setting(2, "The passes over each rollout")
    optimiser: Fixed[Literal["adam", "muon"]] = setting(
        "adam", "Muon, for the hidden layers, is slower for each step but often learns sooner"
    )
    learning_rate: Small = setting(
        1e-3, "Unless it has a schedule, it falls to a twentieth by the end"
    )
    max_gradient_norm: Weight = setting(0.5, "Each policy's gradient is scaled down to this length")
    gamma: Probability = setting(0.97, "The discount factor")
    reward_scale: Weight = setting(1.0, "Multiplies the rewards that are learnt from")
    schedule: Fixed[Schedule | None] = setting(
        None,
        "Settings or options that move linearly, each as [from, to, over how many agent steps]",
    )

    hidden: Fixed[Width] = setting(128, "The width of the network's layers")
    layers: Fixed[Depth] = setting(1, "The layers between the encoder and the heads")
    memory: Fixed[Memory] = setting("none", "A recurrent layer, cleared where an episode starts")
    layer_norm: Fixed[bool] = setting(False, "Whether each layer's outputs are standardised")
    greedy: Fixed[bool] = setting(
        False, "Once trained, take the likeliest action, and do not sample"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        shares = checks.mapping("bot_shares", self.bot_shares or {})
        shares = {k: checks.real_number("A bot's share", v, 0, 1) for k, v in shares.items()}
        checks.real_number("The sum of bot_shares", round(sum(shares.values()), 9), 0, 1)
        self._set("bot_shares", shares or None)
        self._set("partners", names_of_partners(self.partners) or None)
        self._set("schedule", checked_schedule(self.schedule) or None)

    def __init_subclass__(cls) -> None:
        if "batch_size" in inspect.get_annotations(cls):
            raise TypeError(f"{cls.__name__} declares batch_size. The setting is minibatch_size")

    @classmethod
    def _takes_text(cls, name: str, text: str) -> bool:
        if name == "partners":  # paths need no quotes, even in a list
            return text.lower() != "none" and not {*"'\""} & {*text}
        return super()._takes_text(name, text)

    @classmethod
    def _as_typed(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        values = super()._as_typed(given)
        if isinstance(text := values.get("partners"), str) and not os.path.exists(text):
            names = text.removeprefix("[").removesuffix("]").split(",")
            values["partners"] = [name.strip() for name in names if name.strip()]
        return values

    def _idle(self) -> dict[str, str]:
        pools = ("window", "snapshot_every")
        idle = {"mix_members": "population is 1"} if self.population == 1 else {}
        if not self.self_play:
            return idle | dict.fromkeys((*pools, "latest_share"), "self_play is off")
        return idle | dict.fromkeys(pools if self.latest_share == 1 else (), "latest_share is 1")

    @classmethod
    def descriptions(cls) -> dict[str, tuple[Any, str]]:
        """Returns each setting's default and meaning."""
        fields = dataclasses.fields(cls)
        return {f.name: (f.default, f.metadata.get("description", "")) for f in fields}

    @classmethod
    def as_fields(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the `given` settings, unless one of them is unknown."""
        return dict(checks.mapping("recipe", given, cls.names()))


@dataclass(frozen=True, kw_only=True)
class PPORecipe(CommonRecipe):
    """The settings of PPO. `descriptions()` says what each means."""

    gae_lambda: Probability = setting(0.9, "The λ of generalised advantage estimation")
    clip_range: Probability = setting(0.2, "The ε within which a probability ratio may move")
    entropy: Small = setting(0.01, "The weight of the entropy bonus")
    value_weight: Weight = setting(0.5, "The weight of the value loss")
    advantage_floor: Weight = setting(
        0.0,
        "Is added to the advantages' deviation, so that noise is not magnified before any reward",
    )
    normalise_values: Fixed[bool] = setting(True, "Whether the critic learns standardised returns")
    critic: Fixed[Literal["own", "team", "central"]] = setting(
        "own", "team takes the mean of a team's values, and central also reads state(), as in MAPPO"
    )


@dataclass(frozen=True, kw_only=True)
class QRecipe(CommonRecipe):
    """The settings of IQL, VDN and QMIX. `descriptions()` says what each means."""

    td_lambda: Probability = setting(0.5, "The λ of the returns. With 0, targets look one step on")
    exploration: Probability = setting(0.3, "The share of random actions, ε, after its fall from 1")
    exploration_steps: Annotated[int, Range(1, 2**53)] = setting(
        200_000, "The agent steps of that first fall"
    )
    final_exploration: Probability = setting(0.0, "The ε to which it then falls by 85% of the run")
    mixer_hidden: Fixed[Width] = setting(32, "The width of QMIX's mixer")


def checked_schedule(schedule: Any) -> dict[str, list[float]]:
    moves = checks.mapping("schedule", schedule or {})
    return {key: _move(key, move) for key, move in moves.items()}


def names_of_partners(partners: Any) -> list[str]:
    if isinstance(partners, str | os.PathLike):
        partners = [partners]
    names = []
    for each in checks.sequence("partners", [] if partners is None else partners):
        if isinstance(each, os.PathLike):  # which is never a bot's name
            each = os.fspath(each) if os.path.dirname(each) else os.path.join(os.curdir, each)
        if not isinstance(each, str):
            raise TypeError(
                f"Each of partners must be a bot's name or a path, not {checks.shown(each)}"
            )
        names.append(each)
    return names


def _move(key: str, move: Any) -> list[float]:
    what = f"The schedule of {checks.shown(key)}"
    first, last, steps = checks.sequence(f"{what} (from, to, steps)", move, 3)
    ends = [checks.real_number(what, end, -1e12, 1e12) for end in (first, last)]
    return [*ends, checks.real_number(f"{what}, in its steps,", steps, 1, 2**53)]
