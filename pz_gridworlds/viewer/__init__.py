"""Drawing, the window, videos, recordings and trajectory plots."""

import os

# Before pygame loads: no greeting on standard output, and SIGTERM stays the program's own.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")

from ..recordings.recorder import Recorder
from ..recordings.replay import Replay
from .record_episodes import RecordEpisodes
from .trajectories import Trajectories
from .video import Video

__all__ = ["RecordEpisodes", "Recorder", "Replay", "Trajectories", "Video"]
