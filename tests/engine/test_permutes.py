"""The camera of processors with byte permutes, against the plain Python that defines it."""

import ctypes
import mmap
import os
import platform
import sys

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pz_gridworlds import Camera, Overhead, registry
from pz_gridworlds.engine.core import permutes
from pz_gridworlds.engine.core.compiler import bind
from pz_gridworlds.engine.core.primitives import span_opener
from pz_gridworlds.engine.grid.canvas import CanvasLens
from pz_gridworlds.engine.runtime.simulation import simulation_of
from pz_gridworlds.environments.batch import BatchEnv

from ..helpers import EXHAUSTIVE, examples, python

needs_permutes = pytest.mark.skipif(not permutes.has_byte_permutes(), reason="needs AVX-512 VBMI")
open_bytes = span_opener(ctypes.c_uint8)
paint_cells = None  # `bind` supplies it


def paint(kinds, count, palette, channels, num_kinds, out):
    colours, pixels = open_bytes(palette, 256 * channels), open_bytes(out, count * channels)
    paint_cells(open_bytes(kinds, count), colours, num_kinds, pixels)


@pytest.fixture
def last_page():
    """A page of bytes, after which any access is a crash."""
    if sys.platform == "win32":
        pytest.skip("needs mprotect")
    pages = np.frombuffer(mmap.mmap(-1, 2 * mmap.PAGESIZE), np.uint8)
    page, beyond = np.split(pages, 2)
    place, size = ctypes.c_void_p(beyond.ctypes.data), ctypes.c_size_t(len(beyond))
    assert ctypes.CDLL(None).mprotect(place, size, 0) == 0
    return page


@pytest.mark.parametrize("compiled", [pytest.param(True, marks=needs_permutes), False])
@pytest.mark.parametrize("channels", [1, 3])
def test_a_picture_is_painted_to_its_last_byte_and_no_further(channels, compiled, last_page):
    run = bind(
        paint, compiled=compiled, unchecked=True, paint_cells=permutes.WIDE_PAINTERS[channels]
    )
    rng = np.random.default_rng(0)
    palette = rng.integers(256, size=(channels, 256), dtype=np.uint8)
    for num_kinds in (1, 21, 22, 64, 65, 129, 256):
        for count in (1, 21, 22, 42, 43, 63, 64, 65, 128, 225):
            kinds = rng.integers(num_kinds, size=count + 128, dtype=np.uint8)
            kinds[count - 1] = num_kinds - 1
            last_page[:] = 7
            before, out = np.split(last_page, [-count * channels])
            run(kinds.ctypes.data, count, palette.ctypes.data, channels, num_kinds, out.ctypes.data)
            np.testing.assert_equal(out, palette.T[kinds[:count]].ravel())
            assert (before == 7).all()


def batch_of(name, can_permute, options, compiled=True):
    game = registry.find(name)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(permutes, "has_byte_permutes", lambda: can_permute)
        threads = 2 if compiled else 1
        settings = {"num_worlds": 2, "num_threads": threads, "compiled": compiled}
        batch = BatchEnv(game, game.make_options(**options), **settings)
        return batch, batch.reset(seed=1)[0]


def has_canvas(batch):
    reader = simulation_of(batch).observers[0].readers[0]
    return reader.stages[0].jobs.layout.cls is CanvasLens


def assert_same_pictures(name, options, steps, interpreted=False):
    """Gives whether the canvas made some of them."""
    forms = {(can, True) for can in (False, permutes.has_byte_permutes())}
    forms = sorted(forms | ({(False, False)} if interpreted else set()))
    batches, seen = zip(*(batch_of(name, can, options, c) for can, c in forms), strict=True)
    rng = np.random.default_rng(0)
    for _ in range(steps):
        for other in seen[1:]:
            np.testing.assert_equal(other, seen[0])
        actions = batches[0].sample_actions(rng)
        seen = [batch.step(actions)[0] for batch in batches]
    return has_canvas(batches[-1])


def orchard(height, width):
    """Agents start on its edge, where views and beams leave the map."""
    cells = np.random.default_rng(0).choice(list("AA @"), (height, width))
    cells[[0, -1]] = cells[:, [0, -1]] = "P"
    return ["".join(row) for row in cells]


@st.composite
def small_cameras(draw):
    in_front = draw(st.integers(0, 15))
    return Camera(
        in_front,
        draw(st.integers(0, 15 - in_front)),
        draw(st.integers(0, 7)),
        draw(st.booleans()),
        at=draw(st.none() | st.just((0, 0)) | st.just((2, 6))),
        mode="symbolic",
    )


@needs_permutes
@examples(300)
@given(
    camera=small_cameras(),
    height=st.integers(3, 20),
    width=st.sampled_from([7, 16, 33, 47, 48, 49, 50, 63, 64, 65, 96, 97, 150]),
)
def test_a_view_of_any_small_size_on_a_map_of_any_size(camera, height, width):
    options = {"map": orchard(height, width), "num_agents": 16, "observation": camera}
    assert assert_same_pictures("harvest", options | {"timeout_steps": 2, "max_cycles": 3}, 8)


@pytest.mark.parametrize(
    ("sensor", "options", "on_canvas"),
    [
        (Camera(), {}, True),
        (Camera(2, 1, 3), {"num_agents": 13, "colour_mode": "random"}, True),  # 22 kinds
        (Camera(0, 0, 0, mode="symbolic"), {"colour_mode": "relative"}, True),
        (Camera(3, 3, 3, mode="grey", stack=2), {"num_agents": 2}, True),
        (Overhead(), {"map": orchard(16, 16)}, True),
        (Camera(8, 8, 1), {}, False),  # too long for a tile
        (Camera(1, 1, 2), {"map": orchard(40, 9), "num_agents": 2}, False),  # too much to merge
    ],
)
def test_both_compiled_cameras_agree_with_the_interpreter(sensor, options, on_canvas):
    usual = {"map": orchard(5, 51), "observation": sensor, "timeout_steps": 2, "max_cycles": 4}
    used = assert_same_pictures("harvest", usual | options, 7, interpreted=True)
    assert used == (on_canvas and permutes.has_byte_permutes())


def test_the_canvas_in_plain_python_gives_the_same_pictures(monkeypatch):
    options = {"map": orchard(4, 51), "observation": Camera(9, 2, 3), "num_agents": 9}
    _, expected = batch_of("harvest", False, options)
    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)
    batch, seen = batch_of("harvest", True, options)
    assert has_canvas(batch)
    np.testing.assert_equal(seen, expected)


@EXHAUSTIVE
@needs_permutes
def test_more_kinds_than_two_registers_hold():
    assert assert_same_pictures("snake", {"num_agents": 36, "height": 40, "width": 40}, 5)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it names an x86 processor")
def test_the_features_that_numba_is_told_of_choose_the_camera_and_the_cached_files():
    code = "from pz_gridworlds.engine.core import machine_code, permutes\n"
    code += "print(permutes.has_byte_permutes(), machine_code.processor())"
    (has, files), (lacks, others) = (
        python(code, env=os.environ | {"NUMBA_CPU_FEATURES": features}).split(maxsplit=1)
        for features in ("+avx2,+avx512vbmi", "+avx2,+avx512vbmi2,-avx512vbmi")
    )
    assert (has, lacks) == ("True", "False")
    assert files != others
