"""A batch whose worlds live on a device. The host's tables are a copy, fetched when needed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numba
import numpy as np
import torch
from numpy.typing import NDArray

from ...core.stages import DONE, Addresses, Link, Stage, blank_addresses
from ...core.storage import scratch_bytes
from ...definition.game import Game
from ...definition.options import Options
from ...definition.roster import Group
from ..device import Device
from ..simulation import Simulation
from .kernel_ir import DeviceError
from .launcher import Launcher, Launches
from .memory import DeviceMemory, threads_for


class DeviceSimulation(Simulation):
    """Steps and restarts happen on the device. Scenes and drawing work on the host's copy."""

    def __init__(
        self, game: Game, options: Options, device: Device, num_worlds: int, num_threads: int = 1
    ) -> None:
        _refuse_host_work(game, options, device, num_threads)
        self.device = device
        super().__init__(game, options, num_worlds)
        self.memory = DeviceMemory(device.torch_device, self.agents.size)
        self.launcher = Launcher(device, self.memory, self.worlds)
        self.store()

    def twin(self, array: NDArray[Any]) -> torch.Tensor:
        return self.memory.twin(array)

    def before_step(self) -> None:
        self.launcher.before_step()

    def synchronize(self) -> None:
        self.launcher.synchronize()

    def chain(self, arrays: Addresses, links: Sequence[Link], checks: Sequence[Link] = ()) -> Any:
        """No check can stop a queued step. Taking the actions finds any wrong one."""
        return Launches(self.launcher, arrays, links)

    def taking(self, group: Group, *, writes: bool = True) -> Stage:
        stage = super().taking(group, writes=writes)
        self.launcher.takers[stage] = group
        return stage

    def fetch(self) -> None:
        self.launcher.synchronize()
        self.memory.fetch(self.worlds)
        self.memory.fetch_arrays(self._stacks())

    def store(self) -> None:
        self.memory.store(self.worlds)
        self.memory.store_arrays(self._stacks())

    def set_options(self, changes: Mapping[str, Any]) -> None:
        """In place, so that a captured graph takes up the new numbers."""
        super().set_options(changes)
        self.memory.store_fields(self.worlds, "options", "step_limit", "waits_for_bots")
        self.memory.store_fields(self.worlds.tables["agents"], "options")
        for observer in self.observers:
            for reader in observer.readers:
                self.memory.store(reader.stages[-1].jobs)

    def skip_ahead(self, steps: NDArray[np.int64]) -> None:
        self.memory.twin(self.worlds.rows["time"]).add_(self.tensor(steps))

    def tensor(self, array: NDArray[Any]) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device.torch_device)

    def _mend(self) -> None:
        super()._mend()
        self.memory.clear_scratch()

    def _restart(
        self,
        mask: NDArray[np.bool_],
        streams: NDArray[np.int64] | None,
        scenes: Any,
        allow_ended: bool,
    ) -> None:
        if scenes:
            self.fetch()
            super()._restart(mask, streams, scenes, allow_ended)
            self.store()
            return
        chosen, arrays = self.tensor(mask), blank_addresses(DONE + 1)
        if streams is not None:
            present = self.memory.twin(self.worlds.rows["stream"])
            present.copy_(torch.where(chosen, self.tensor(streams), present))
        arrays[DONE] = chosen.data_ptr()
        self.chain(arrays, [Link(self.restarting, mask=DONE)]).run()

    def _stacks(self) -> list[NDArray[Any]]:
        return [array for observer in self.observers for array in observer.state().values()]

    def _check_memory(self, setup: Mapping[str, Any]) -> int:
        needed, scratch = super()._check_memory(setup), scratch_bytes(self.game.world, setup)
        needed += scratch * threads_for(self.num_worlds * self.options.num_agents, scratch)
        if needed > (free := self.device.free_bytes()):
            raise DeviceError(
                f"{self.num_worlds:,} worlds need {needed / 2**30:.2f} GiB, but {self.device.name} "
                f"has {free / 2**30:.2f} GiB free. Use fewer worlds or smaller views."
            )
        return needed


def _refuse_host_work(game: Game, options: Options, device: Device, num_threads: int) -> None:
    where = f'device="{device.name}"'
    if numba.config.DISABLE_JIT:
        raise DeviceError(f"{where} runs only compiled rules, and NUMBA_DISABLE_JIT is set")
    if num_threads != 1:
        raise DeviceError(f"num_threads is for the CPU, and cannot be used with {where}")
    if external := [a for a, bot in (options.bots or {}).items() if not game.has_bot(bot)]:
        raise DeviceError(
            f"The policy of {external[0]} runs in Python on the CPU, so it cannot act on {where}. "
            f'Use a compiled bot ({", ".join(game.all_bots)}), or device="cpu", '
            "or leave the seat free and give its actions yourself."
        )
