"""Everything that the engine needs to know about a game."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field
from enum import IntEnum
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ...foundation import checks
from ...foundation.files import PathLike
from ...foundation.layers import ARGUMENTS, Layer
from ..core.fields import Mark
from ..core.kernels import kernel
from ..core.records import Layout, layout_of
from .actions import ActionSet, Choices, Controls
from .columns import ColumnView
from .episodes import Episodes
from .field_of_view import FieldOfView
from .figures import Backdrop, Circle, Figure, Walker
from .guide import Guide, Note
from .look import Look
from .measures import Competition, Measures, Scenario
from .observations import Sensors
from .options import SHAPING_SWITCHES, Options
from .resolution import merge_options
from .state import StateSensor
from .world import Agent, ContinuousAgent, World, nothing, random_bot, random_controls, waiting_bot

Kernel = Callable[..., None]
Invariant = Callable[[Any], bool]
Scene = dict[str, Any]

IDLE = "idle"
# Of the factories, `train`, `evaluate`, `rollouts` and `check_game`, beside a game's options.
KEYWORDS = {
    "preset", "scenario", "render_mode", "num_worlds", "num_threads", "autoreset", "return_state",
    "device", "game", "steps", "out", "recipe", "seed", "resume", "overwrite", "save_seconds",
    "progress", "init", "reward", "encoder", "callback", "algorithm", "policy", "policies",
    "opponents", "episodes", "schelling", "processes",
}  # fmt: skip
# A game that still has one of these would be played without it.
REMOVED_HOOKS = {
    "state": "Override state_sensor, or on a grid state_planes",
    "state_values": "Override state_planes or further_planes",
    "scene_fields": "Declare each field with a Range, and list it in state_planes",
    "options_over": "Set overruled_options",
    "evaluation_options": "Give the game a preset `evaluation`",
    **dict.fromkeys(
        ("reset_keys", "always_ends", "fixed_cases", "bots_in_play", "waits_for_bots", "set_agent"),
        "Move it to a subclass of Episodes, and give the game one as `episodes`",
    ),
}


class NeighbourRows(NamedTuple):
    """`Vector` has `own` numbers, and then a row of `width` for each neighbour.

    The own number at `count_at` says how many of the rows are in use.
    """

    own: int
    width: int
    count_at: int


def _declared_beyond(cls: type, base: type) -> set[str]:
    subclasses = (each for each in cls.__mro__ if each is not base)
    return {name for each in subclasses for name in inspect.get_annotations(each)}


def _never(w: World, agent: Agent, action: int) -> bool:
    return False


@dataclass(frozen=True, kw_only=True, eq=False)
class Game:
    """A game's parts. Grid games start from `GridGame`, which supplies most of them.

    Fields hold kernels and data. Methods run in Python, outside the step, and a
    game overrides those that it needs. Its class may also set these:

    - `steers`: whether `up` is forward and `left` turns, so that the arrows must be translated
      into the screen's directions. By default, whether the action of `left` has `turn` in its name.
    - `overruled_options`: the options that one decides, as in `{"map": ("height", "width")}`.
    - `vector_options`: those that decide what each number of `Vector` means. A checkpoint is
      refused where they differ.

    Attributes:
        name: Lower-case, as in `name_v0`.
        version: Raised whenever its episodes change.
        summary: One sentence, for lists.
        options: The class of its options. None may be named like a keyword of ours, such as `seed`.
        world: The record class of its state.
        actions: An enum of discrete actions, or `Controls`.
        look: The kinds of thing that it shows.
        observation: The default sensor.
        reset: The kernel `(w)` that places whatever a scene has not.
        step: The kernel `(w)` that plays every agent's `action`.
        view: The kernel `(w, agent, lens)` that writes what a camera sees.
        vector: The kernel `(w, agent, out)` that writes the numbers of `Vector`.
        neighbour_rows: Where `Vector` lists others, so that a policy can take them as a set.
        vector_emphasis: A factor for each number of `Vector`, which a network applies after
            normalising.
        is_futile: The kernel `(w, agent, action)` that says whether an action would certainly do no
            more than waiting, for `ActionMask`. Replace it if your variant makes one useful.
        episodes: How its episodes start and end, if that is unusual.
        shapes_rewards: Whether its rules, and not the engine, apply `collective_reward` and the
            like. A game that declares such an option again must say.
        bots: Kernels `(w, agent)` that set the agent's action or controls, by name. The first is
            the main bot. `random` and `idle` are added.
        idle_bot: The bot `idle`, which plays as a person who touches no key. By default it takes
            the action of the key `idle`.
        maps: The built-in maps, as rows of letters.
        presets: Sets of options, by name. `evaluate` and `play` use any named `evaluation`.
        keys: The name of an action for each button: `up`, `down`, `left`, `right`, `side_left`,
            `side_right`, `fire`, `use`, or a chord such as `fire+up`. `idle` is for waiting.
        unrepeated_keys: The buttons that act once for each press, however long they are held.
        control_keys: As `keys`, with tuples of continuous actions. Several buttons add up.
        steps_per_second: The pace of the window and of videos.
        guide: What people and language models are told about it.
        invariants: Claims that hold in every position, each with a Python function `(w)` that tests
            it.
        measures: How it is evaluated.
        scenarios: Tests of a policy among unfamiliar bots, by name.
        recipe: Its departures from PPO's recipe.
        recipes: Its departures from other algorithms' recipes, by their names in lower case. An
            algorithm also takes those of its base classes.
        earlier_recipes: What was otherwise in it before, so that studies from then can go on.
        training_options: What `train` uses unless the caller says. A checkpoint carries them to
            `eval` and `play`.
        trained: The checkpoint behind the policy of that name.
        earlier_trained: Those that it has replaced, which are `trained_v0` and so on.
        strangers: Further checkpoints by name, for its scenarios to seat.
        unchecked: Whether its own kernels are compiled without checks, as the built-in games' are.
    """

    name: str
    version: int = 0
    summary: str = ""
    options: type[Options]
    world: type[World]
    actions: type[IntEnum] | Controls
    look: Look
    observation: Sensors

    reset: Kernel
    step: Kernel
    view: Kernel
    vector: Kernel

    neighbour_rows: NeighbourRows | None = None
    vector_emphasis: Sequence[float] = ()
    is_futile: Callable[..., bool] = _never
    episodes: Episodes = Episodes()
    shapes_rewards: bool | None = None

    bots: Mapping[str, Kernel] = field(default_factory=dict)
    idle_bot: Kernel | None = None
    maps: Mapping[str, Sequence[str]] = field(default_factory=dict)
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    keys: Mapping[str, str] = field(default_factory=dict)
    unrepeated_keys: Sequence[str] = ()
    control_keys: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    steps_per_second: float = 8
    guide: Guide = Guide()
    invariants: Mapping[str, Invariant] = field(default_factory=dict)

    measures: Measures = Competition()
    scenarios: Mapping[str, Scenario] = field(default_factory=dict)
    recipe: Mapping[str, Any] = field(default_factory=dict)
    recipes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, kw_only=True)
    earlier_recipes: tuple[Mapping[str, Any], ...] = field(default=(), kw_only=True)
    training_options: Mapping[str, Any] = field(default_factory=dict)
    trained: PathLike | None = None
    earlier_trained: Sequence[PathLike] = ()
    strangers: Mapping[str, PathLike] = field(default_factory=dict)
    unchecked: bool = False

    steers: ClassVar[bool | None] = None
    overruled_options: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    vector_options: ClassVar[tuple[str, ...]] = ()
    scenes_show_endings: ClassVar[bool] = False  # its own keys tell who has finished
    # An agent's managed fields that hold a seat's number, and that sensors read. No scene has them.
    seat_fields: ClassVar[tuple[str, ...]] = ()
    # The options that give observations and actions their meaning, and so belong to a policy.
    interface_options: ClassVar[tuple[str, ...]] = ("observation", "colour_mode")
    # Those of them that only sensors read, so that each policy in a match may have its own.
    sensor_options: ClassVar[tuple[str, ...]] = interface_options
    # Beyond those of `presets`, the options that go with a map, or that an original's id sets.
    place_options: ClassVar[tuple[str, ...]] = ()
    # For an option, its other half, which must not stay behind when the option is replaced.
    paired_options: ClassVar[Mapping[str, str]] = {}

    def __post_init__(self) -> None:
        self.adopt_kernel("reset", self.reset, "w")
        self.adopt_kernel("step", self.step, "w")
        self.adopt_kernel("view", self.view, "w, agent, lens")
        self.adopt_kernel("vector", self.vector, "w, agent, out")
        self.adopt_kernel("is_futile", self.is_futile, "w, agent, action")
        for name, bot in self.all_bots.items():
            self.adopt_kernel(f"The bot {name!r}", bot, "w, agent")
        if not isinstance(self.episodes, Episodes):
            raise TypeError("episodes must be an instance of Episodes, as in episodes=Mine()")
        self._check_infos()
        self._check_shaping()
        self._check_names()

    @staticmethod
    def adopt_kernel(name: str, function: Callable[..., Any], parameters: str) -> None:
        """A game's own functions are kernels, whether or not they are marked."""
        try:
            inspect.signature(function).bind(*parameters.split())
        except TypeError:
            raise TypeError(f"{name} must be a function of ({parameters})") from None
        kernel(function)

    def _check_infos(self) -> None:
        if misplaced := layout_of(self.world).marked(Mark.INFO):
            raise TypeError(
                f"{self.world.__name__}.{misplaced[0]}: infos are reported for each agent. "
                "Move it there"
            )
        if taken := {"world_done", "final_obs"} & {*self.agent_layout.marked(Mark.INFO)}:
            raise TypeError(f"A batch has an info {min(taken)!r} of its own. Choose another name")
        for name in self.measures.infos:
            checks.one_of("info in the measures:", name, self.agent_layout.marked(Mark.INFO))

    def _check_names(self) -> None:
        if taken := sorted({*self.options.names()} & KEYWORDS):
            raise TypeError(
                f"{self.options.__name__}.{taken[0]}: that is a keyword of the functions that take "
                "a game's options. Choose another name"
            )
        for hook, instead in REMOVED_HOOKS.items():
            if hasattr(self, hook):
                raise TypeError(f"{type(self).__name__}.{hook} is no longer used. {instead}")

    def _check_shaping(self) -> None:
        """Either clash of names would pay a reward twice."""
        if _declared_beyond(self.agent, Agent) & {"bonus"}:
            raise TypeError(
                f"{self.agent.__name__} declares bonus, a field that every agent has and is paid. "
                "Give yours another name"
            )
        again = _declared_beyond(self.options, Options) & {*SHAPING_SWITCHES}
        if again and self.shapes_rewards is None:
            raise TypeError(
                f"{self.options.__name__} declares {min(again)} again. Give the game "
                "shapes_rewards=True if its rules apply that option, or False if the engine should"
            )

    @property
    def agent(self) -> Any:
        """The class of its agents, for a variant to extend."""
        return layout_of(self.world).fields["agents"].record

    @property
    def agent_layout(self) -> Layout:
        return layout_of(self.agent)

    @property
    def id(self) -> str:
        return f"{self.name}_v{self.version}"

    @property
    def all_bots(self) -> dict[str, Kernel]:
        random = random_controls if self.has_controls else random_bot
        still = tuple(map(float, self.control_keys.get("idle", (0,)))) * self.has_controls
        idle = self.idle_bot or waiting_bot(max(self.idle_action, 0), still)
        return {
            **self.bots,
            **{k: v for k, v in (("random", random), (IDLE, idle)) if k not in self.bots},
        }

    @property
    def all_actions(self) -> list[IntEnum]:
        """The discrete ones."""
        return [] if isinstance(self.actions, Controls) else list(self.actions)

    @property
    def idle_action(self) -> int:
        """The one for waiting: that of the key `idle`, or -1 if there is none."""
        return next(
            (int(a) for a in self.all_actions if a.name.lower() == self.keys.get("idle")), -1
        )

    @property
    def is_steered(self) -> bool:
        if self.steers is not None:
            return self.steers
        names = self.actions.names if isinstance(self.actions, Controls) else ()
        moved = (
            k for k, value in zip(names, self.control_keys.get("left", ()), strict=False) if value
        )
        return any("turn" in name for name in (self.keys.get("left", ""), *moved))

    @property
    def column_view(self) -> ColumnView | None:
        """If `view` is the engine's own, the kernels with which a GPU reads it."""
        return None

    @property
    def has_controls(self) -> bool:
        """Whether its agents can hold continuous actions."""
        return issubclass(self.agent, ContinuousAgent)

    def has_bot(self, policy: object) -> bool:
        """Whether this is the name of a compiled bot."""
        return isinstance(policy, str) and policy in self.all_bots

    def bot_number(self, name: str) -> int:
        """The value of `agent.bot` in a seat that this bot plays."""
        return list(self.all_bots).index(checks.one_of(f"{self.name} bot", name, self.all_bots)) + 1

    @property
    def all_invariants(self) -> dict[str, Invariant]:
        """With those of the grid or the plane."""
        return dict(self.invariants)

    def make_options(self, preset: str | None = None, **keywords: Any) -> Any:
        merged = merge_options(self, [Layer(ARGUMENTS, {"preset": preset, **keywords})])
        options = self.options.from_keywords(merged.values)
        checks.whole_number("num_agents", options.num_agents, 1, self.look.max_agents)
        for role in options.roles or ():
            options.for_role(role)  # which checks its settings
        options.check_not_overruled()
        return options

    def with_defaults(self, keywords: Mapping[str, Any]) -> dict[str, Any]:
        """A value for every option, written in one way however the `keywords` wrote it."""
        fields = dataclasses.fields(self.options)
        return {f.name: f.default for f in fields if f.default is not MISSING} | dict(keywords)

    def options_of_task(self, name: str) -> dict[str, Any] | None:
        """The options that play exactly the task of that id, or None if it is no id.

        For a task that the game cannot play, it raises a `ValueError` that names the missing part.
        """
        return None

    def setup(self, options: Any) -> dict[str, Any]:
        """By field name: each span's length, shared span's contents and constant's value."""
        return {"agents": options.num_agents}

    def clear(self, options: Any) -> Kernel:
        """The kernel `(w)` that readies an empty world, before any scene is written."""
        return nothing

    def prepare(self, options: Any) -> Kernel:
        """The kernel `(w)` that runs after any scene is written, and before `reset`."""
        return nothing

    def after_rules(self, options: Any) -> Kernel:
        """The kernel `(w)` that runs after `reset` and after `step`."""
        return nothing

    def action_set(self, options: Any) -> ActionSet:
        return self.actions if isinstance(self.actions, Controls) else Choices(self.all_actions)

    def overhead_shape(self, options: Any) -> tuple[int, int]:
        raise NotImplementedError

    def vector_space(self, options: Any) -> spaces.Box:
        raise NotImplementedError

    def vector_sizes(self, options: Any) -> NDArray[Any]:
        """The usual greatest size of each number, for `Vector(scaled=True)`."""
        space = self.vector_space(options)
        sizes = np.maximum(np.abs(space.low), np.abs(space.high))
        return np.where(np.isfinite(sizes) & (sizes > 0), sizes, 1)

    def state_sensor(self, options: Any) -> StateSensor:
        """The space and the kernel of the global state, for centralised critics."""
        raise NotImplementedError

    def state_space(self, options: Any) -> spaces.Box:
        return self.state_sensor(options).space

    def scene(self, w: Any, options: Any) -> Scene:
        raise NotImplementedError

    def load_scene(self, w: Any, options: Any, scene: Scene, names: list[str]) -> None:
        """Check a scene and write it into a cleared world."""
        raise NotImplementedError

    def finish_scene(self, w: Any, scene: Scene, names: list[str]) -> None:
        """After `reset`: restore whatever part of a loaded scene it may have written over."""

    def action_of(self, agent: Any) -> Any:
        """What an agent chose in the last step, for a recording."""
        count = agent.num_controls
        return agent.controls_as_chosen[:count] if count else agent.action_as_chosen

    def actions_taken(self, agents: Any, controls: NDArray[Any], options: Any) -> NDArray[Any]:
        """What many agents of one role chose in the last step, as actions of their own kind.

        A game overrides this if its bots can steer more finely than its actions allow.
        """
        return (
            controls if self.action_set(options).shape else np.asarray(agents["action_as_chosen"])
        )

    def stage(self, w: Any) -> Backdrop:
        """What to draw under the agents."""
        raise NotImplementedError

    def figure(self, w: Any, agent: Any) -> Figure:
        """How to draw an agent that is on the board."""
        raise NotImplementedError

    def field_of_view(self, options: Any) -> FieldOfView | None:
        """How far its default observation goes, or `EVERYTHING`.

        With None, that is as far as its cameras or rays, and without any, everything.
        """
        return None

    def seen_by_others(self, figure: Figure) -> Figure:
        """An agent's figure, without what only that agent knows."""
        if isinstance(figure, Walker):
            return figure._replace(health=None, load=())
        return figure._replace(goal=None) if isinstance(figure, Circle) else figure

    def notes(self, options: Any) -> list[Note]:
        """The key to the board, which the window shows beneath it."""
        kinds = {kind.name: kind for kind in self.look.kinds}
        return [
            Note(text, kinds[name]) for name, text in self.guide.meanings.items() if name in kinds
        ]

    def vector_parts(self, options: Any) -> dict[str, slice]:
        """Names for the numbers of `Vector`, by which the window labels them."""
        return {}

    def text(self, w: Any) -> str:
        raise NotImplementedError
