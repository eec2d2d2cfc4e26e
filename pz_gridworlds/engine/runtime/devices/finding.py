"""From a device's name to the device, and to the simulation that runs on it."""

from __future__ import annotations

import logging
import re
from typing import Any

import torch

from ....foundation import checks
from ...definition.game import Game
from ...definition.options import Options
from ..device import CPU, Device, kind_of
from ..simulation import Simulation
from .cuda import Gpu
from .simulation import DeviceSimulation
from .simulator import Simulator

_log = logging.getLogger("pz_gridworlds")


def find_device(name: object) -> Device:
    """One that a batch's worlds can live on."""
    if isinstance(name, Device):
        return name
    text = str(name) if isinstance(name, torch.device) else name
    if isinstance(text, str) and (gpu := re.fullmatch(r"cuda(?::(\d{1,4}))?", text)):
        return Gpu(None if gpu[1] is None else int(gpu[1]))
    checks.one_of("device", text, ("cpu", "cuda", "cudasim"))
    return Simulator() if text == "cudasim" else CPU


def find_learning_device(name: object) -> Device:
    """It may also be `auto`, or any other of torch's, which runs only the networks."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if isinstance(name, Device) or name == "cudasim":
        return find_device(name)
    try:
        torch.zeros(1, device=str(name))
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).partition("\n")[0]
        raise ValueError(f"Cannot use the device {checks.shown(name)}: {reason}") from error
    if kind_of(name) in ("cpu", "cuda"):
        return CPU if kind_of(name) == "cpu" else find_device(name)
    _log.warning("On %s, only the networks run. The worlds play on the CPU.", name)
    return Device(str(name))


def simulation_on(device: Device, game: Game, options: Options, **engine: Any) -> Simulation:
    if device.holds_worlds:
        return DeviceSimulation(game, options, device, **engine)
    return Simulation(game, options, **engine)
