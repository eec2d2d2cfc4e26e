import math
from dataclasses import replace

from pz_gridworlds import foraging_v0

BONUS = math.log


def step(w):
    foraging_v0.rules.step(w)
    w.agents[0].reward += BONUS(2.0)


GAME = replace(foraging_v0.GAME, name="bonus", step=step)
