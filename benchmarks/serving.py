"""`serve` on one core, on loopback: how late its steps arrive, and how much it sends (Linux).

All players join at once, press a key four times a second, and are recorded. A step's lateness is
its arrival less its time on the game's beat, which the least late step of the episode sets. A step
that is skipped arrives with the next. The page is then timed in Chromium, until it asks for a key.
It needs the extras `web` and `browser`.
"""

import asyncio
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright
from websockets.asyncio.client import ClientConnection, connect

SECONDS = 30
CASES = [  # flags, and players in all
    ("kitchen", 50),
    ("harvest --players 5", 50),
    ("harvest --players 5 --first-person", 50),
]
BUTTONS = ("up", "down", "left", "right", "fire")
FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
SERVERS_CORE, *OTHER_CORES = os.sched_getaffinity(0)


@contextmanager
def serving(flags: str) -> Iterator[tuple[str, int]]:
    """Gives its link and its process."""
    with tempfile.TemporaryDirectory() as folder:
        line = ["taskset", "-c", str(SERVERS_CORE), sys.executable, "-m", "pz_gridworlds", "serve"]
        line += [*flags.split(), "--port", "0", "--json", "--out", folder]
        with subprocess.Popen(line, stdout=subprocess.PIPE) as server:
            try:
                yield json.loads(server.stdout.readline())["url"], server.pid
            finally:
                server.terminate()


async def press_keys(socket: ClientConnection, rng: random.Random) -> None:
    while True:
        await socket.send(json.dumps(["press", button := rng.choice(BUTTONS)]))
        await asyncio.sleep(rng.uniform(0.1, 0.4))
        await socket.send(json.dumps(["release", button]))


async def play(link: str, number: int) -> tuple[list[float], float]:
    """Each step's lateness, and the bytes a second, with those of the first picture."""
    offsets, size, last, pace, start = [], 0, 0, 0.0, time.perf_counter()
    address = f"{link.replace('http', 'ws', 1)}socket?token={number}"
    async with connect(address, proxy=None, max_size=None) as socket:
        pressing = asyncio.create_task(press_keys(socket, random.Random(number)))
        while last * pace < SECONDS:
            text = await socket.recv()
            now, message, size = time.perf_counter(), json.loads(text), size + len(text)
            pace, step = message.get("pace", pace), message.get("step", last)
            offsets += [now - each * pace for each in range(last + 1, step + 1)]
            last = step
        pressing.cancel()
    return [offset - min(offsets) for offset in offsets], size / (time.perf_counter() - start)


async def crowd(link: str, players: int) -> list[tuple[list[float], float]]:
    return await asyncio.gather(*(play(link, number) for number in range(players)))


def cpu_seconds(process: int) -> float:
    ticks = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def seconds_to_ready(link: str) -> list[float]:
    """In five new tabs, with nothing cached."""
    times = []
    with sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=FLAGS.split()
        )
        for _ in range(5):
            page, start = browser.new_page(), time.perf_counter()
            page.goto(link)
            page.get_by_text("Press a key").wait_for()
            times.append(time.perf_counter() - start)
            page.context.close()
    return times


os.sched_setaffinity(0, OTHER_CORES)
for flags, players in CASES:
    with serving(flags) as (link, process):
        used, start = cpu_seconds(process), time.perf_counter()
        lateness, rates = zip(*asyncio.run(crowd(link, players)), strict=True)
        share = (cpu_seconds(process) - used) / (time.perf_counter() - start)
        ready = seconds_to_ready(link)
    median, high, most = np.percentile(np.concatenate(lateness), [50, 99, 100]) * 1000
    print(
        f"{flags}, {players} players: late by {median:.1f} ms, 99% by under {high:.1f} ms, "
        f"at worst {most:.0f} ms; {share:.0%} of a core; "
        f"at most {max(rates) / 1000:.1f} kB/s each; "
        f"page ready in {statistics.median(ready):.2f} s, at worst {max(ready):.2f} s",
        flush=True,
    )
