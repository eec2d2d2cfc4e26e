"""The check for races, on kernels with planted faults."""

import itertools

import numpy as np
import pytest
import torch

from pz_gridworlds.engine import copy, fill, kernel, part
from pz_gridworlds.engine.core.diagnosis import RaceError
from pz_gridworlds.engine.core.stages import Job
from pz_gridworlds.engine.runtime.devices.kernel_ir import kernel_ir
from pz_gridworlds.engine.runtime.devices.simulator import Simulator, _reporting_accesses
from pz_gridworlds.engine.runtime.simulation import simulation_of

from ..helpers import few, make_batch
from .settings import loops_of


def launch(work):
    """With two threads for each of two worlds, and eight bytes for each world."""
    sim = simulation_of(make_batch("lasertag", 2, device=Simulator(check_races=True)))
    stage = sim.own_mount.stage(kernel(work), Job, {}, parts=2, shape=(8,))
    out = torch.zeros(stage.shape, dtype=torch.uint8)
    sim.launcher.start_of(stage)(out.data_ptr(), 0)
    return out.numpy()


def two_writers(w, job, half, out):
    out[w.index] = 1


def a_reader_and_a_writer(w, job, half, out):
    out[2 * w.index + half] = out[0] + 1


def a_writer_and_then_a_reader(w, job, half, out):
    out[2 * w.index + half] = out[3] + 1


def fills_that_overlap(w, job, half, out):
    fill(part(out, 8 * w.index + 3 * half, job.parts + 2), 1)


def a_copy_from_a_neighbour(w, job, half, out):
    copy(part(out, 8 * w.index, job.parts), part(out, 8 * w.index + 4 * half + 1, job.parts))


@pytest.mark.parametrize(
    "work",
    [
        two_writers,
        a_reader_and_a_writer,
        a_writer_and_then_a_reader,
        fills_that_overlap,
        a_copy_from_a_neighbour,
    ],
)
def test_a_race_is_found(work):
    with pytest.raises(RaceError, match="race for its output"):
        launch(work)


def test_shared_reads_and_scratch_are_no_race():
    def work(w, job, half, out):
        w.queue[0] = half + w.height
        fill(part(out, 8 * w.index + 4 * half, 4), w.queue[w.time] - w.height + 1)

    np.testing.assert_equal(launch(work), [[1, 1, 1, 1, 2, 2, 2, 2]] * 2)


@few("harvest", "collision_avoidance")
def test_every_access_to_memory_is_reported(game):
    for loop in loops_of(make_batch(game, device="cudasim")):
        lines = _reporting_accesses(kernel_ir(loop)).splitlines()
        for before, line in itertools.pairwise(lines):
            is_access = line.startswith("  ") and any(
                w in line for w in ("= load ", " store ", "@llvm.mem")
            )
            assert not is_access or "@note(" in before or "@" in line.partition("ptr")[2], line
