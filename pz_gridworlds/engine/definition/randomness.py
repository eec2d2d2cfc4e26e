"""Random numbers. Each world has its own SplitMix64 stream (Steele et al. 2014)."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from ...foundation.checks import whole_number
from ..core.fields import Kept, Record, Wide
from ..core.kernels import kernel
from ..core.primitives import is_checked, signed, unsigned
from ..core.spans import IntList

NEVER = 1 << 40
INCREMENT, FIRST_FACTOR, SECOND_FACTOR = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB


class Dice(Record, managed=True):
    """The part of a world that chance needs."""

    stream: Kept[Wide]


def streams(seed: int | None, count: int) -> NDArray[np.int64]:
    """Starting points for `count` worlds. World `k`'s does not depend on `count`."""
    if seed is not None:
        seed = whole_number("seed", seed, 0, math.inf)
    return np.random.SeedSequence(seed).generate_state(count, np.uint64).view(np.int64)


@kernel
def scramble(state: int) -> int:
    """53 well-mixed bits."""
    bits = unsigned(state)
    bits = unsigned((bits ^ (bits >> 30)) * FIRST_FACTOR)
    bits = unsigned((bits ^ (bits >> 27)) * SECOND_FACTOR)
    return signed((bits ^ (bits >> 31)) >> 11)


@kernel
def draw_ahead(stream: int, skipped: int) -> float:
    """What `random` will give from a `stream`, once so many draws are `skipped`."""
    return scramble(_later(stream, skipped + 1)) * 2.0**-53


@kernel
def skip_draws(w: Dice, count: int) -> None:
    w.stream = _later(w.stream, count)


@kernel
def _later(stream: int, draws: int) -> int:
    return signed(unsigned(stream) + unsigned(draws) * INCREMENT)


@kernel
def random(w: Dice) -> float:
    """Returns a uniform number in [0, 1)."""
    w.stream = signed(unsigned(w.stream) + INCREMENT)
    return scramble(w.stream) * 2.0**-53


@kernel
def uniform(w: Dice, low: float, high: float) -> float:
    """Returns a number from `low` up to, but not including, `high`."""
    return low + (high - low) * random(w)


@kernel
def below(w: Dice, count: int) -> int:
    """Returns one of 0, ..., `count` - 1."""
    if is_checked() and not count > 0:
        raise ValueError("below needs a count of 1 or more. Test first that there is any choice.")
    if is_checked() and count != int(count):
        raise TypeError("below needs a whole number. Use //, int() or round().")
    return int(random(w) * count)


@kernel
def chance(w: Dice, probability: float) -> bool:
    """Returns True with this `probability`."""
    if is_checked() and probability != probability:
        raise ValueError("The probability is nan. Look for an inf or a nan in its terms.")
    return random(w) < probability


@kernel
def failures(w: Dice, probability: float) -> int:
    """Returns how many trials fail before one succeeds, if each does with this `probability`.

    Jumping ahead by this many cells equals a draw for each, at a fraction of the cost.
    """
    scale = gap_scale(probability)
    return gap_of(random(w), scale) if scale != 0 else NEVER


@kernel
def gap_scale(probability: float) -> float:
    """For `gap_of`. It is 0 if no trial would ever succeed."""
    rarity = math.log(min(max(1.0 - probability, 1e-300), 1.0))
    return 1.0 / rarity if rarity != 0 else 0.0


@kernel
def gap_of(draw: float, scale: float) -> int:
    return int(min(math.log(1.0 - draw) * scale, NEVER))


@kernel
def insert_at_random(w: Dice, items: IntList, item: int) -> None:
    """Add an `item` anywhere in `items`. A list built this way is uniformly shuffled."""
    last = len(items)
    items.append(item)
    if last > 0:
        place = below(w, last + 1)
        items[last] = items[place]
        items[place] = item
