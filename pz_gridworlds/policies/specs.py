"""What a network takes and gives, as plain data, from which it can be built without its game."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from gymnasium import spaces

from ..engine.definition.actions import Controls
from ..engine.definition.game import Game
from ..engine.definition.options import Options
from ..engine.definition.roster import Group
from ..engine.runtime.simulation import num_colours
from ..engine.sensors.images import ImageSensor
from ..engine.sensors.masks import ActionMask
from ..engine.sensors.numbers import NumberSensor, Vector
from ..engine.sensors.palette import make_palette
from ..foundation import checks
from ..foundation.serialise import to_plain
from ..foundation.settings import Range, Settings

Memory = Literal["none", "mingru", "lstm"]
Width = Annotated[int, Range(1, 4096)]
Depth = Annotated[int, Range(0, 8)]
MOST_OUTPUTS = 4096
ALONE = ""  # the name of a sensor that is in no dict

_RELATIONS = 3  # itself, a team-mate, and anyone else
_FACINGS = 5  # the values of a state's third plane: nobody, and four ways


@dataclass(frozen=True)
class Input:
    """One sensor's array, or the global state."""

    form: Literal["kinds", "planes", "pixels", "numbers", "set", "mask"]
    shape: tuple[int, ...]
    scale: int = 1  # pixels for each cell
    levels: tuple[int, ...] = ()  # by channel: how many kinds it holds, or the floor's pixel value
    rows: tuple[int, ...] = ()  # of a set, as in `NeighbourRows`
    emphasis: tuple[float, ...] = ()  # of numbers, as in `Game.vector_emphasis`

    @property
    def dtype(self) -> Any:
        return {"numbers": np.float32, "set": np.float32, "mask": np.int8}.get(self.form, np.uint8)

    @property
    def space(self) -> spaces.Box:
        high = {np.float32: np.inf, np.int8: 1, np.uint8: 255}[self.dtype]
        return spaces.Box(-np.inf if high == np.inf else 0, high, self.shape, self.dtype)


@dataclass(frozen=True, kw_only=True)
class NetworkSpec(Settings):
    """What one policy's network takes and gives.

    Attributes:
        inputs: Each sensor's array. `space` has the same as a Gymnasium space.
        outputs: How many actions there are, or how many numbers in a continuous one.
        ranges: Those of these numbers. It is empty for discrete actions.
        hidden: The width of our network's layers and features.
        layers: How many lie between its encoder and its heads.
        memory: Its recurrent layer.
        layer_norm: Whether each of its layers' outputs is standardised.
        encoder: Whose code makes the encoder, or the whole network.
        normalises_values: Whether its critic learns standardised returns.
        state: The global state, for a central critic.
        agents: How many seats such a critic tells apart.
        joint: Whether it is one policy for a whole team.
        team_size: How many agents it then takes together.
    """

    _is_named = False

    inputs: dict[str, Input]
    outputs: Annotated[int, Range(1, MOST_OUTPUTS)]
    ranges: tuple[tuple[float, float], ...] = ()
    hidden: Width
    layers: Depth
    memory: Memory = "none"
    layer_norm: bool = False
    encoder: Literal["built_in", "own", "own_network", "format_1"] = "built_in"
    normalises_values: bool = False
    state: Input | None = None
    agents: int = 0
    joint: bool = False
    team_size: Annotated[int, Range(1, checks.MAX_AGENTS)] = 1

    @property
    def space(self) -> spaces.Space[Any]:
        """The space of one observation."""
        boxes = [(name, each.space) for name, each in self.inputs.items()]
        return boxes[0][1] if ALONE in self.inputs else spaces.Dict(boxes)

    def to_json(self) -> dict[str, Any]:
        """Returns it as a checkpoint holds it."""
        return dataclasses.asdict(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> NetworkSpec:
        """Returns the spec for the `data` that `to_json` gave."""

        def read(entry: Mapping[str, Any]) -> Input:
            return Input(**{k: tuple(v) if isinstance(v, list) else v for k, v in entry.items()})  # type: ignore[arg-type]

        inputs = {name: read(entry) for name, entry in data["inputs"].items()}
        parts = {"inputs": inputs, "state": data["state"] and read(data["state"])}
        return cls(**{**data, **parts, "ranges": tuple(map(tuple, data["ranges"]))})


def by_name(observation: Any) -> dict[str, Any]:
    """A sensor or its array, or a dict of either, as a dict."""
    return dict(observation) if isinstance(observation, Mapping) else {ALONE: observation}


def as_given(observation: Mapping[str, Any]) -> Any:
    """The other way round: a dict only if the sensors are in one."""
    return observation.get(ALONE, observation)


def interface(game: Game, options: Options, group: Group) -> dict[str, Any]:
    """All that a network takes for granted about a seat."""
    for role in options.roles or ():
        if role.name == group.name:
            options = options.for_role(role)
    shapes = {name: each.shape(game, options) for name, each in by_name(group.observation).items()}
    facts = {name: getattr(options, name) for name in game.interface_options}
    facts |= {"observation": group.observation, "shape": shapes.get(ALONE, shapes)}
    return dict(to_plain(facts | {"actions": group.actions.names}))


def spec_for(
    game: Game, options: Options, group: Group, central: bool, **sizes: Any
) -> NetworkSpec:
    actions, sensors = group.actions, by_name(group.observation)
    return NetworkSpec(
        inputs={name: input_of(game, options, sensor) for name, sensor in sensors.items()},
        outputs=len(actions.names),
        ranges=tuple(map(tuple, actions.ranges.tolist())) if isinstance(actions, Controls) else (),
        state=state_input(game, options) if central else None,
        agents=options.num_agents * central,
        **sizes,
    )


def input_of(game: Game, options: Options, sensor: Any) -> Input:
    shape = tuple(sensor.shape(game, options))
    if isinstance(sensor, ActionMask):
        return Input("mask", shape)
    if sensor == Vector() and game.neighbour_rows:
        return Input("set", shape, rows=tuple(game.neighbour_rows))
    if isinstance(sensor, Vector) and len(game.vector_emphasis) * sensor.stack == shape[0]:
        return Input("numbers", shape, emphasis=tuple(game.vector_emphasis) * sensor.stack)
    if isinstance(sensor, NumberSensor) and (levels := sensor.levels(game, options)):
        return Input("planes", shape, levels=tuple(levels))
    if not isinstance(sensor, ImageSensor):
        return Input("numbers", shape)
    if sensor.mode != "symbolic":
        floor = make_palette(game.look, 1, sensor.mode, None)[:, 0].tolist()
        return Input("pixels", shape, sensor.scale, tuple(floor * sensor.stack))
    colours = {"fixed": options.num_agents, "relative": _RELATIONS}.get(options.colour_mode)
    kinds = _num_kinds(game, colours or num_colours(game, options))
    return Input("kinds", shape, sensor.scale, (kinds,) * sensor.stack)


def state_input(game: Game, options: Options) -> Input:
    """Of a grid's planes, the ground is left out: it shows wherever no agent stands."""
    space = game.state_space(options)
    if space.dtype != np.uint8 or len(space.shape) != 3:
        return Input("numbers", space.shape)
    levels = (_num_kinds(game, options.num_agents), 1, _FACINGS)
    return Input("planes", space.shape, levels=levels[: space.shape[2]])


def _num_kinds(game: Game, colours: int) -> int:
    return len(game.look.kinds) + colours * len(game.look.poses)
