"""Memory over a 10,000-step run with a video and a recording, FFmpeg's included (Linux)."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path


def resident_mebibytes(process: int) -> float:
    pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
    children = Path(f"/proc/{process}/task/{process}/children").read_text().split()
    return pages / 256 + sum(resident_mebibytes(int(child)) for child in children)


for video in ("out.gif", "out.mp4"):
    line = [sys.executable, "-m", "pz_gridworlds", "run", "snake", "--set", "max_cycles=1000"]
    line += ["--episodes", "10", "--seed", "0", "--video", video, "--record", "out.jsonl"]
    with tempfile.TemporaryDirectory() as folder:
        samples = []
        with subprocess.Popen(line, cwd=folder, stdout=subprocess.DEVNULL) as run:
            while run.poll() is None:
                samples.append(resident_mebibytes(run.pid))
                time.sleep(0.5)
    early, late = samples[len(samples) // 4], max(samples[len(samples) // 4 :])
    print(
        f"{video}: {early:.0f} MiB a quarter of the way, then at most {late / early:.3f} times that"
    )
