"""A share of a trainer's environments, in this process or in one of its own."""

from __future__ import annotations

import contextlib
import signal
import traceback
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from .game import ForeignError, ForeignGame, ForeignOptions
from .world import SEEDS, ForeignWorld

Arrays = list[NDArray[Any]]

_CLOSING_SECONDS = 2


class Step(NamedTuple):
    """Its arrays are led by the worlds."""

    readings: Arrays  # each group's inputs in turn, and then any state, after any restart
    playing: NDArray[np.bool_]
    done: NDArray[np.bool_]
    finals: Arrays  # the readings before the restart, of the worlds that are `done` alone
    results: NDArray[np.float32]  # (worlds, 3, agents): rewards, terminations and truncations


class Share:
    """Worlds that restart themselves. Each of `groups` lists seats whose arrays are joined."""

    def __init__(
        self,
        game: ForeignGame,
        options: ForeignOptions,
        groups: Sequence[Sequence[int]],
        count: int,
        with_state: bool,
    ) -> None:
        self._spaces, self._groups, self._with_state = options.layout.spaces, groups, with_state
        self._game = game
        self._worlds = [ForeignWorld(game, options) for _ in range(count)]
        self._agents = options.layout.agents
        if len({id(world.env) for world in self._worlds}) < count:
            raise ValueError(f"{game.name} must make a new environment each time that it is called")

    def ask(self, method: str, argument: Any) -> Callable[[], Step]:
        """Begin `reset` or `step`. Gives a function that waits for its result."""
        result: Step = getattr(self, method)(argument)
        return lambda: result

    def reset(self, seeds: Sequence[int]) -> Step:
        """A world's seed decides all its episodes' seeds, so that no reset is left without one."""
        self._streams = [np.random.default_rng(seed) for seed in seeds]
        self._owed = np.zeros((len(seeds), len(self._agents)))  # to agents that are yet to act
        return self._restarted(np.ones(len(seeds), bool), [], [])

    def step(self, actions: Arrays) -> Step:
        """`actions` has an array for each group, led by (worlds, its agents)."""
        by_seat: list[Any] = [None] * len(self._spaces)
        for seats, array in zip(self._groups, actions, strict=True):
            for place, seat in enumerate(seats):
                by_seat[seat] = self._spaces[seat].for_the_environment(array[:, place])
        acting = np.array([world.playing for world in self._worlds])
        steps = [world.step(own) for world, *own in zip(self._worlds, *by_seat, strict=True)]
        results = np.array(steps)
        results[:, 0] = self._credited(results[:, 0], acting)
        done = np.array([not any(world.playing) for world in self._worlds])
        ended = [self._worlds[number] for number in np.flatnonzero(done)]
        return self._restarted(done, self._readings(ended) if ended else [], results)

    def close(self) -> None:
        for world in self._worlds:
            world.close()

    def _credited(self, rewards: NDArray[Any], acting: NDArray[np.bool_]) -> NDArray[Any]:
        """Early pay waits for the first action. Late pay may find the last one learnt from."""
        due = self._owed + rewards
        self._owed = due * ~acting
        if self._owed.any():
            for world, seat in np.argwhere(self._owed):
                if self._worlds[world].finished[seat]:
                    raise ForeignError(
                        f"The environment {self._game.name} paid {self._owed[world, seat]:g} to "
                        f"{self._agents[seat]}, which has no action left to credit with it. Pay it "
                        "by the step that ends that agent, or keep the agent until it is paid"
                    )
        return np.where(acting, due, 0)

    def _restarted(self, done: NDArray[np.bool_], finals: Arrays, results: Any) -> Step:
        for number in np.flatnonzero(done):
            self._worlds[number].reset(int(self._streams[number].integers(SEEDS, 2 * SEEDS)))
        playing = np.array([world.playing for world in self._worlds])
        return Step(self._readings(self._worlds), playing, done, finals, np.array(results, "f4"))

    def _readings(self, worlds: Sequence[ForeignWorld]) -> Arrays:
        readings = [
            np.array([[world.obs[seat][name] for seat in seats] for world in worlds])
            for seats in self._groups
            for name in self._spaces[seats[0]].inputs
        ]
        if self._with_state:
            readings.append(np.array([world.state() for world in worlds]))
        with self._game.blaming("a step"):
            if not all(np.isfinite(each).all() for each in readings if each.dtype.kind == "f"):
                raise ValueError("it gave an observation or a state that is not finite")
        return readings


class RemoteShare:
    """A `Share` in a process of its own, which ends with this one, however that ends."""

    def __init__(self, game: ForeignGame, *arguments: Any) -> None:
        # Unlike Python's own processes, these do not run the user's script again.
        from loky.backend import get_context

        context, self._name = get_context("loky"), game.name
        try:
            packed = cloudpickle.dumps((game, *arguments))
        except Exception as error:
            raise ValueError(f"Cannot send {game.name} to another process: {error}") from error
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, packed))
        self._process.start()
        theirs.close()

    def ask(self, method: str, argument: Any) -> Callable[[], Step]:
        with contextlib.suppress(OSError):  # the answer says why
            self._pipe.send((method, argument))
        return self._answer

    def close(self) -> None:
        self._pipe.close()
        self._process.join(_CLOSING_SECONDS)
        if self._process.is_alive():
            self._process.terminate()
            self._process.join()

    def _answer(self) -> Step:
        try:
            result: Step | ForeignError = self._pipe.recv()
        except (EOFError, OSError):
            self._process.join(_CLOSING_SECONDS)
            raise ForeignError(
                f"A process of the environment {self._name} died, with the exit code "
                f"{self._process.exitcode}"
            ) from None
        if isinstance(result, ForeignError):
            raise result
        return result


def _serve(pipe: Connection, packed: bytes) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the trainer, which saves
    with contextlib.suppress(EOFError, OSError):  # the trainer has gone
        try:
            with contextlib.closing(Share(*cloudpickle.loads(packed))) as share:
                while True:
                    pipe.send(share.ask(*pipe.recv())())
        except Exception as error:
            failure = ForeignError(str(error))
            failure.add_note(traceback.format_exc())
            pipe.send(failure)
