"""A batch of worlds with their sensors: the state behind every kind of environment."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...foundation import checks
from ..core import reports
from ..core.fields import Mark
from ..core.freezing import holds_users_code
from ..core.stages import (
    DONE,
    Addresses,
    Chain,
    Link,
    Stage,
    blank_addresses,
    data_address,
    refuse_broken,
)
from ..core.storage import Snapshot, Table, bytes_per_record
from ..definition.game import Game, Scene
from ..definition.options import Options
from ..definition.randomness import streams
from ..definition.roster import Group, Roster
from ..definition.world import CALLER, keep_action, keep_action_and_controls, nothing
from ..sensors.base import Mount
from ..sensors.observer import Observer, sensor_bytes
from . import loops
from .device import CPU, Device
from .loops import CLEAR, POPULATE
from .scenes import load_scene, scene_of
from .shaping import has_bonus, is_shaped, shape_rewards
from .taking import taking_stage

RANDOM_COLOURS = 16
UNSHAPED = "unshaped_reward"
REPORT = DONE + 1  # the number of the report among a chain's arrays
_STRETCH_BYTES = 2**21  # of worlds that pass through a chain together


class Simulation:
    """Holds every seat, bots' included, and knows nothing of any library's conventions.

    `agents` is a structured array, (worlds, seats), over the records that the rules
    use: write its actions, `step`, and read its rewards and flags.

    Args:
        game: The game.
        options: Its options, from `game.make_options`.
        num_worlds: How many worlds it holds.
        num_threads: How many threads a batch may step them with.
        compiled: Whether the rules are compiled, or run in the interpreter.
        play_out: Whether a world plays on once only bots are left in it.
    """

    device: Device = CPU
    _own_chain: Chain | None

    def __init__(
        self,
        game: Game,
        options: Options,
        num_worlds: int = 1,
        num_threads: int = 1,
        *,
        compiled: bool = True,
        play_out: bool = False,
    ) -> None:
        num_worlds = checks.whole_number("num_worlds", num_worlds, 1, np.inf)
        num_threads = checks.whole_number("num_threads", num_threads, 1, checks.MAX_THREADS)
        self.game, self.compiled, self.play_out = game, compiled, play_out
        self.options = options
        self.num_worlds, self.num_threads = num_worlds, min(num_threads, num_worlds)
        self.roster = Roster(game, options)
        self.started = False
        self.seed: int | None = None  # of the last reset, for recordings
        self._stages: dict[object, Stage] = {}
        self._expected_bots: set[str] = set()

        setup = {"controls": max(self.roster.num_controls)} | game.setup(options)
        setup["controls_as_chosen"] = setup["controls"]
        setup["control_ranges"] = self.roster.control_ranges(setup["controls"])
        self.bytes_per_world = bytes_per_record(game.world, setup)
        self._check_memory(setup)
        edges = np.linspace(0, num_worlds, self.num_threads + 1).astype(int).tolist()
        self.shares = [range(*pair) for pair in pairwise(edges)]
        thread_of = np.repeat(np.arange(self.num_threads), np.diff(edges))
        self.worlds = Table(game.world, num_worlds, setup, thread_of)
        self.agents = self.worlds.spans["agents"]
        self._agent_layout = self.worlds.tables["agents"].layout
        self.report_type = reports.as_struct(self._agent_layout, self.agents.shape)
        self.done_at = self.report_type.fields["world_done"][1]  # type: ignore[index]
        self._report = self.blank_report()
        self.num_colours = num_colours(game, options)
        self._seat_agents()

        reset = loops.resetter(
            game.clear(options), game.prepare(options), game.reset, game.after_rules(options)
        )
        both = {"halves": CLEAR | POPULATE}
        self._resetting = self.restarting = self.mount.rules_stage(reset, loops.Resetting, both)
        if self.device.holds_worlds:
            self.restarting = self.own_mount.rules_stage(reset, loops.Resetting, both)
        self._apply(options)
        self.observers = [
            Observer(self.own_mount, g.observation, g.seats) for g in self.roster.groups
        ]

    @property
    def mount(self) -> Mount:
        sizes = self.num_threads, self.num_colours
        return Mount(self.game, self.options, self.worlds, *sizes, self.roster.teams, self.compiled)

    @property
    def own_mount(self) -> Mount:
        """For the stages of a step, which run wherever the worlds live."""
        return replace(self.mount, on_device=self.device.holds_worlds)

    def fetch(self) -> None:
        """Bring `worlds` up to date before reading it, if the worlds live on a device."""

    def store(self) -> None:
        """Send back what was then written to `worlds`."""

    def twin(self, array: NDArray[Any]) -> Any:
        """A part of `worlds`, where the worlds live. `torch.as_tensor` takes it without a copy."""
        return array

    def before_step(self) -> None:
        """Keep pace with a device, and raise any error that it has reported."""

    def synchronize(self) -> None:
        """Wait for a device, and raise any error from its steps."""

    @cached_property
    def state_stage(self) -> Stage:
        return self.game.state_sensor(self.options).stage(self.own_mount.stage)

    def taking(self, group: Group, *, writes: bool = True) -> Stage:
        """The stage that checks a group's actions, and writes them unless told not to."""
        return self._stage(
            (*group.seats, writes), lambda: taking_stage(self.own_mount, group, writes=writes)
        )

    def chain(self, arrays: Addresses, links: Sequence[Link], checks: Sequence[Link] = ()) -> Chain:
        return Chain(arrays, links, checks, max(_STRETCH_BYTES // self.bytes_per_world, 1))

    def set_options(self, changes: Mapping[str, Any]) -> None:
        self._apply(self.options.changed(changes))
        for observer in self.observers:
            observer.refresh(self.mount)

    def seat_bots(self, numbers: NDArray[np.int64]) -> None:
        """From the next reset on, bots play some seats. `numbers` has a bot's for each, or 0."""
        self.fetch()
        self.agents["seated_bot"][numbers != CALLER] = numbers[numbers != CALLER]
        self.store()
        self.set_options({})  # which takes their bots into the step

    def expect_bots(self, names: Iterable[str]) -> None:
        """Keep these bots in the step, for a caller who seats them between episodes."""
        self._expected_bots.update(names)
        self.set_options({})

    def reset(
        self,
        seed: int | None = None,
        which: NDArray[np.intp] | None = None,
        scenes: Sequence[Scene] | None = None,
        *,
        allow_ended: bool = False,
    ) -> None:
        """Restart the worlds `which`, each from its scene if any. On an error, none changes."""
        mask = np.zeros(self.num_worlds, bool)
        mask[slice(None) if which is None else which] = True
        # Drawn here and not earlier, so that unseeded copies play different episodes.
        fresh = streams(seed, self.num_worlds) if seed is not None or not self.started else None
        if self.worlds.is_broken and mask.all():
            self._mend()
        self._restart(mask, fresh, scenes, allow_ended)
        self.started, self.seed = True, None if seed is None else int(seed)

    def write_actions(self, group: Group, actions: NDArray[Any]) -> None:
        """`actions` have been checked, and have a row for every world."""
        self.taking(group).run(actions, worlds=range(self.num_worlds))

    @cached_property
    def controls_as_chosen(self) -> NDArray[np.float64]:
        """The last step's continuous actions, shaped (worlds, seats, numbers)."""
        spans = self.worlds.tables["agents"].spans
        return spans["controls_as_chosen"].reshape(*self.agents.shape, -1)

    def ignored(self) -> NDArray[np.bool_]:
        """The seats whose callers' actions do not count."""
        return self.agents["finished"] | (self.agents["bot"] != CALLER)  # type: ignore[no-any-return]

    def playing(self) -> NDArray[np.bool_]:
        """The seats that have not finished, and that the game has not lent to a bot."""
        agents = self.agents
        return ~agents["finished"] & (agents["bot"] == agents["seated_bot"])  # type: ignore[no-any-return]

    def starting(self) -> NDArray[np.bool_]:
        """The worlds whose episodes have had no step yet."""
        return self.worlds.rows["time"] == 0  # type: ignore[no-any-return]

    def step(self) -> int:
        """Let the bots choose, then play. Returns how many worlds are done."""
        refuse_broken(self.worlds)
        if self._own_chain is None:
            self._own_chain = self.chain(blank_addresses(REPORT + 1), self.playing_links)
        chain = self._own_chain
        chain.arrays[REPORT] = at = data_address(self._report)
        chain.arrays[DONE] = at + self.done_at
        return chain.run(0, self.num_worlds)

    def blank_report(self) -> NDArray[np.uint8]:
        return np.empty(self.report_type.itemsize, np.uint8)

    def unpack(self, report: NDArray[np.uint8]) -> dict[str, NDArray[Any]]:
        """Rewards, flags and infos by name, each (worlds, seats)."""
        fields = np.ndarray((), self.report_type, report)
        return {name: fields[name] for name in self.reported}

    def skip_ahead(self, steps: NDArray[np.int64]) -> None:
        """Count these steps as played in each world, so that its episode ends sooner."""
        self.worlds.rows["time"] += steps

    def scene(self, world: int = 0) -> Scene:
        self.require_reset("scene()")
        world = checks.whole_number("world", world, 0, self.num_worlds - 1)
        self.fetch()
        return scene_of(self.game, self.options, self.worlds[world])

    def state(self) -> NDArray[Any]:
        self.require_reset("state()")
        return self.state_stage.read()

    def check_consistency(self) -> None:
        self.require_reset("check_consistency()")
        self.fetch()
        invariants = self.game.all_invariants.items()
        for world in range(self.num_worlds):
            w = self.worlds[world]
            for claim, holds in invariants:
                if not holds(w):
                    where = f"In world {world} of {self.game.id}, after step {w.time}"
                    raise AssertionError(f"{where}, it is not true that {claim}")

    def require_reset(self, call: str) -> None:
        if not self.started:
            raise RuntimeError(f"Call reset() before {call}")
        refuse_broken(self.worlds)

    def snapshot(self) -> Snapshot:
        self.fetch()
        if self.worlds.is_broken or not self.started:
            return {}
        return {name: view.copy() for name, view in self._views().items()}

    def restore(self, snapshot: Snapshot) -> None:
        self.started = bool(snapshot)
        if snapshot:
            if self.worlds.is_broken:
                self._mend()
            for name, view in self._views().items():
                view[...] = snapshot[name]
            self.store()

    def _mend(self) -> None:
        """Before all worlds are replaced. Kernels count on finding some Scratch spans zero."""
        for span in self.worlds.scratch():
            span[:] = 0
        self.worlds.is_broken = False

    def _restart(
        self,
        mask: NDArray[np.bool_],
        fresh: NDArray[np.int64] | None,
        scenes: Sequence[Scene] | None,
        allow_ended: bool,
    ) -> None:
        which = np.flatnonzero(mask)
        was_whole = not self.worlds.is_broken
        before = [block.take(which, axis=0) for block in self.worlds.memory]
        try:
            if fresh is not None:
                self.worlds.rows["stream"][which] = fresh[which]
            self._reset_half(CLEAR, mask)
            finishers = list(map(self._load_scene, which.tolist(), scenes or ()))
            self._reset_half(POPULATE, mask)
            for finish in finishers:
                finish()
            if scenes and not allow_ended and self.ignored()[which].all(axis=1).any():
                raise ValueError("No agent in this scene is left to play")
        except BaseException:
            for block, saved in zip(self.worlds.memory, before, strict=True):
                block[which] = saved
            if self.worlds.is_broken and was_whole and not self._resetting.loop.sources:
                self._mend()  # a built-in game has refused a scene or its options
            raise

    def _reset_half(self, half: int, mask: NDArray[np.bool_]) -> None:
        job = self._resetting.jobs[0]
        try:
            job.halves = half
            self._resetting.run(mask=mask)
        finally:
            job.halves = CLEAR | POPULATE

    def _load_scene(self, world: int, scene: Scene) -> Callable[[], None]:
        w, names = self.worlds[world], self.roster.names
        return load_scene(self.game, self.options, w, scene, names)

    def _views(self) -> Snapshot:
        views = self.worlds.state()
        for index, observer in enumerate(self.observers):
            views |= {f"{index}/{name}": view for name, view in observer.state().items()}
        return views

    def _check_memory(self, setup: Mapping[str, Any]) -> int:
        """Gives the bytes that the batch needs."""
        per_world = self.bytes_per_world + sum(
            len(group.seats) * sensor_bytes(group.observation, self.game, self.options)
            for group in self.roster.groups
        )
        if per_world * self.num_worlds > checks.MAX_BATCH_BYTES:
            raise ValueError(
                f"{self.num_worlds:,} worlds of {per_world:,} bytes each pass the limit of "
                f"{checks.MAX_BATCH_BYTES // 2**30} GiB a batch. Use fewer worlds or smaller views."
            )
        return per_world * self.num_worlds

    def _seat_agents(self) -> None:
        roster = self.roster
        self.worlds.rows["index"] = np.arange(self.num_worlds)
        self.worlds.rows["num_colours"] = self.num_colours
        self.agents["index"] = np.arange(len(roster.names))
        self.agents["team"] = roster.teams
        self.agents["num_controls"] = roster.num_controls
        self.agents["seated_bot"] = roster.bots
        self.agents["allowed_actions"] = [roster.action_sets[role].mask for role in roster.role_of]

    def _stage(self, key: object, make: Callable[[], Stage]) -> Stage:
        """Each is made once, so that `set_options` takes up no edit to the rules."""
        if key not in self._stages:
            self._stages[key] = make()
        return self._stages[key]

    def _choosing(self, bot: str) -> Stage:
        def make() -> Stage:
            game, act = self.game, self.game.all_bots[bot]
            act = loops.users_bot(act, game.has_controls) if holds_users_code(act) else act
            setup = {"bot": game.bot_number(bot), "actions": sum(1 << a for a in game.all_actions)}
            return self.own_mount.rules_stage(loops.chooser(act), loops.Choosing, setup)

        return self._stage(bot, make)

    def _stepping(self, shaped: bool) -> Stage:
        """Shaping is compiled only where it is used."""
        work = loops.stepper(
            keep_action_and_controls if self.game.has_controls else keep_action,
            self.game.step,
            self.game.after_rules(self.options),
            shape_rewards if shaped else nothing,
        )
        setup = {"slots": self.agents.size, "done_at": self.done_at}
        row = -(-self.report_type.itemsize // self.num_worlds)
        # A built-in step counts on what its own reset sets up, and a user's may not.
        keywords = {"shape": (row,), "suspects": self._resetting.loop.sources}
        return self._stage(
            shaped, lambda: self.own_mount.rules_stage(work, loops.Stepping, setup, **keywords)
        )

    def _name_infos(self, shaped: bool) -> None:
        """Shaping brings the info `unshaped_reward`."""
        infos = self._agent_layout.marked(Mark.INFO)
        self.info_names = list(dict.fromkeys([*infos, *[UNSHAPED] * shaped]))
        columns = (name for name, _, _ in reports.columns(self._agent_layout))
        self.reported = [name for name in columns if name != UNSHAPED or name in self.info_names]

    def _apply(self, options: Options) -> None:
        by_role = [options.for_role(role) for role in self.roster.roles]
        seated = np.unique(self.agents["seated_bot"]).tolist()
        in_play = {bot for bot in self.game.all_bots if self.game.bot_number(bot) in seated}
        in_play.update(self.game.episodes.bots_in_play(options), self._expected_bots)
        shaped = is_shaped(by_role) and not self.game.shapes_rewards
        bots = [Link(self._choosing(bot)) for bot in sorted(in_play, key=self.game.bot_number)]
        self.playing_links = [*bots, Link(self._stepping(shaped), REPORT)]
        self._own_chain = None
        self._name_infos(shaped or has_bonus(by_role))
        self.options = options
        self.worlds.refer("options", [options])
        role_of = np.tile(self.roster.role_of, self.num_worlds)
        self.worlds.tables["agents"].refer("options", by_role, role_of)
        self.worlds.rows["step_limit"] = options.max_cycles or checks.MAX_STEPS
        self.worlds.rows["waits_for_bots"] = (
            self.play_out
            or CALLER not in self.roster.bots
            or self.game.episodes.waits_for_bots(options)
        )


def num_colours(game: Game, options: Options) -> int:
    """How many an agent can have."""
    return min(max(options.num_agents, RANDOM_COLOURS), game.look.max_agents)


def simulation_of(env: Any) -> Simulation:
    """What lies behind an environment of ours, through any wrappers."""
    inner = getattr(env, "unwrapped", env)
    sim = getattr(inner, "_sim", inner)
    if not isinstance(sim, Simulation):
        raise TypeError(f"This takes an environment of pz_gridworlds, not {checks.shown(env)}")
    return sim
