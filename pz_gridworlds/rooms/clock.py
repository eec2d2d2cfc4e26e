"""The pace of a game or a replay."""

from __future__ import annotations

_SPEEDS = (0.125, 0.25, 0.5, 1, 2, 4, 8, 16)
_MOST_BEHIND = 0.1  # seconds. It never races to make up for a longer stall


class Clock:
    """Its owner tells it how much time has passed."""

    def __init__(self, steps_per_second: float) -> None:
        self._usual_rate, self._speed = steps_per_second, _SPEEDS.index(1)
        self.paused, self._is_stopped = False, True
        self._owed = 0.0  # the share of the next step's interval that has passed

    @property
    def rate(self) -> float:
        """Steps a second."""
        return self._usual_rate * _SPEEDS[self._speed]

    @property
    def seconds_to_step(self) -> float:
        return 0 if self._is_stopped else (1 - self._owed) / self.rate

    @property
    def notice(self) -> str:
        speed = _SPEEDS[self._speed]
        return "Paused" if self.paused else "" if speed == 1 else f"{speed:g} x speed"

    def change_speed(self, doublings: int) -> None:
        self._speed = min(max(self._speed + doublings, 0), len(_SPEEDS) - 1)

    def tick(self, seconds: float, *, is_held: bool = False) -> int:
        """Gives the number of steps that are then due. After any stop, one is due at once."""
        was_stopped, self._is_stopped = self._is_stopped, self.paused or is_held
        if self._is_stopped:
            return 0
        passed = min(seconds, self.seconds_to_step + _MOST_BEHIND) * self.rate
        steps, self._owed = divmod(1 if was_stopped else self._owed + passed, 1)
        return int(steps)
