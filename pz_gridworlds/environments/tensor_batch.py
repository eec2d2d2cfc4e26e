"""A batch that takes and gives torch tensors, on the device where its worlds live."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..engine.core.stages import DONE, Link, blank_addresses
from ..engine.definition.game import Game
from ..engine.definition.observations import each
from ..engine.definition.options import Options
from ..engine.definition.roster import Group
from ..engine.definition.world import CALLER
from ..engine.runtime.devices.finding import find_device, simulation_on
from ..engine.runtime.devices.memory import torch_type
from ..engine.runtime.simulation import REPORT, Simulation
from ..engine.runtime.threads import exclusive
from ..foundation import checks
from .batch import RESULTS, SHARED_OUT, BatchEnv
from .protocols import WORLD_INFOS

# A tensor, or dicts of them by role and by sensor. The base class's types name arrays.
Tensors = Any


class TensorBatchEnv(BatchEnv):
    """What `batch_env(device=...)` gives. No shape depends on the data.

    `final_obs` and `final_state` have a row for every world, which is valid where `world_done`
    is true. On a GPU a step is only queued, so its errors raise later: see `synchronize`.
    """

    def __init__(self, *args: Any, **keywords: Any) -> None:
        super().__init__(*args, **keywords)
        self._seats_of = [self._tensor(group.columns) for group in self._groups]

    @property
    def device(self) -> torch.device:
        """Where its tensors are."""
        return self._sim.device.torch_device

    def reset(
        self,
        seed: int | None = None,
        options: Mapping[str, Any] | None = None,
        *,
        out: Tensors = None,
    ) -> tuple[Tensors, dict[str, Any]]:
        if isinstance(options, Mapping) and isinstance(options.get("reset_mask"), Tensor):
            options = {**options, "reset_mask": options["reset_mask"].cpu().numpy()}
        return super().reset(seed, options, out=out)

    @exclusive
    def step(
        self, actions: Tensors, *, out: Tensors = None
    ) -> tuple[Tensors, Tensors, Tensors, Tensors, dict[str, Any]]:
        """Play one step in every world.

        Args:
            actions: A tensor on `device`, led by (worlds, agents).
            out: Tensors to write into: the observations, or all five results of an earlier step.

        Returns:
            Observations, rewards, terminations, truncations and infos.
        """
        sim, addresses = self._sim, self._plan.arrays
        sim.require_reset("step()")
        observations, *given, infos = out if isinstance(out, tuple) else (out, None, None, None, {})
        targets = {
            **checks.mapping("The infos of out", infos),
            **dict(zip(RESULTS, given, strict=True)),
        }
        now = self._buffers(observations, targets.get("state"))
        finals = self._buffers(targets.get("final_obs"), targets.get("final_state"), final=True)
        if out is not None:
            _refuse_overlaps([*now, *finals])
        report = torch.empty(sim.report_type.itemsize, dtype=torch.uint8, device=self.device)
        addresses[REPORT], addresses[DONE] = report.data_ptr(), report.data_ptr() + sim.done_at
        columns = self._columns(report)
        self._check_targets(targets, columns)
        taken = self._take(actions)  # noqa: F841  (compiled code is about to read them)
        sim.before_step()

        self._run(actions)
        results = {name: self._into(targets.get(name), name, columns) for name in columns}
        results["final_obs"] = self._pack(finals)
        if self._return_state:
            results["state"], results["final_state"] = now[-1], finals[-1]
        if self._render_mode == "human":
            self.render()
        rewards, terminated, truncated = map(results.pop, RESULTS)
        return self._pack(now), rewards, terminated, truncated, results

    def synchronize(self) -> None:
        self._sim.synchronize()

    def close(self) -> None:
        """Close any window, and raise any error that the device has yet to report."""
        super().close()
        self.synchronize()

    @property
    def playing(self) -> Tensors:
        sim = self._sim
        finished, bots = (
            torch.as_tensor(sim.twin(sim.agents[name]), device=self.device)
            for name in ("finished", "bot")
        )
        return self._split(~finished & (bots == CALLER))

    def sample_actions(self, rng: np.random.Generator | int | None = None) -> Tensors:
        return each(self._tensor, super().sample_actions(rng))

    @exclusive
    def state(self) -> Any:
        sim = self._sim
        sim.require_reset("state()")
        stage = sim.state_stage
        states = torch.empty(stage.shape, dtype=torch_type(stage.dtype), device=self.device)
        arrays = blank_addresses(REPORT + 1)
        arrays[REPORT] = states.data_ptr()
        sim.chain(arrays, [Link(stage, REPORT)]).run(0, self.num_worlds)
        return states

    def _simulation(self, game: Game, options: Options, **engine: Any) -> Simulation:
        return simulation_on(find_device(engine.pop("device")), game, options, **engine)

    def _prepare_steps(self) -> None:
        """Every tensor is made, or given, in its step."""

    def _buffers(self, out: Tensors, state: Any = None, final: bool = False) -> list[Any]:
        given = [None] * len(self._plan.sensors) if out is None else self._unpack(out)
        tensors = []
        for index, (output, tensor) in enumerate(zip(self._outputs, [*given, state], strict=False)):
            shape, dtype = output.shape, torch_type(output.dtype)
            if tensor is None and (out is None or index == len(given)):
                tensor = (torch.zeros if final else torch.empty)(
                    shape, dtype=dtype, device=self.device
                )
            elif not (self._fits(tensor, shape, dtype) and tensor.is_contiguous()):
                raise ValueError(self._unfit(index, f"tensor on {self.device}"))
            self._plan.arrays[output.final if final else output.now] = tensor.data_ptr()
            tensors.append(tensor)
        if out is not None:
            _refuse_overlaps(tensors)
        return tensors

    def _fits(self, tensor: object, shape: tuple[int, ...], dtype: torch.dtype) -> bool:
        return (
            isinstance(tensor, Tensor)
            and (tensor.device, tensor.shape, tensor.dtype) == (self.device, shape, dtype)
            and not tensor.requires_grad
        )

    def _take(self, actions: Tensors) -> list[Any]:
        taken = list(map(self._as_actions, self._groups, self._per_role("actions", actions)))
        for number, tensor in zip(self._plan.actions, taken, strict=True):
            self._plan.arrays[number] = tensor.data_ptr()
        return taken

    def _as_actions(self, group: Group, actions: Any) -> Tensor:
        what, shape = f"The actions of {group.name}", (self.num_worlds, *group.action_shape)
        if not isinstance(actions, Tensor):
            if self.device.type != "cpu":
                raise TypeError(
                    f"{what} must be a tensor on {self.device}, not {checks.shown(actions)}"
                )
            return torch.from_numpy(group.converted(actions, self.num_worlds))
        if actions.device != self.device:
            raise ValueError(f"{what} are on the device {actions.device}, not on {self.device}")
        if actions.shape != shape:
            raise ValueError(f"{what} must be shaped {shape}, not {tuple(actions.shape)}")
        is_discrete = not group.actions.shape
        if (
            actions.dtype == torch.bool
            or actions.is_complex()
            or (is_discrete and actions.is_floating_point())
        ):
            raise TypeError(f"{what} must be {'whole ' * is_discrete}numbers, not {actions.dtype}")
        return actions.detach().to(torch_type(group.actions.dtype)).contiguous()

    def _name_wrong_action(self, actions: Tensors) -> None:
        if not self._sim.device.holds_worlds:
            super()._name_wrong_action(self._by_role([t.numpy() for t in self._take(actions)]))

    def _columns(self, report: Tensor) -> dict[str, Tensors]:
        """Views of a report, by name. With roles they are gathered later, once it is written."""
        kind, columns = self._sim.report_type, {}
        for name in (*RESULTS, *self._info_names, "world_done"):
            field, start = kind.fields[name][:2]  # type: ignore[index]
            column = report[start : start + field.itemsize]
            columns[name] = column.view(torch_type(field.base)).view(field.shape)
        return columns

    def _check_targets(self, targets: Mapping[str, Any], columns: Mapping[str, Tensor]) -> None:
        for name, column in columns.items():
            if (target := targets.get(name)) is None:
                continue
            shapes = [(self.num_worlds, len(group.seats)) for group in self._groups]
            tensors = [target] if name == "world_done" else self._per_role(f"out's {name}", target)
            for tensor, shape in zip(tensors, shapes, strict=False):
                if not self._fits(tensor, own := shape[: column.ndim], column.dtype):
                    wanted = f"{column.dtype} tensor on {self.device} shaped {own}"
                    raise ValueError(f"out needs a {wanted} for {name!r}")

    def _into(self, target: Tensors, name: str, columns: Mapping[str, Tensor]) -> Tensors:
        value = columns[name] if name in WORLD_INFOS else self._split(columns[name])
        return value if target is None else each(lambda new, old: old.copy_(new), value, target)

    def _split(self, by_seat: Any) -> Tensors:
        if self._has_no_roles_or_bots:
            return by_seat
        return self._by_role([by_seat.index_select(1, seats) for seats in self._seats_of])

    def _tensor(self, array: Any) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.device)


def _refuse_overlaps(tensors: list[Tensor]) -> None:
    spans = sorted((tensor.data_ptr(), tensor.nbytes) for tensor in tensors)
    if any(start + size > after for (start, size), (after, _) in itertools.pairwise(spans)):
        raise ValueError(SHARED_OUT)
