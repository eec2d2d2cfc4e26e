"""Draws and prints where each role plays, in matches of a run against itself.

python studies/soccer/positions.py runs/soccer/zones.seed2 docs/images/soccer_roles.png
"""

import sys

import numpy as np
from matplotlib.colors import PowerNorm

from pz_gridworlds import load_policy, soccer_v0
from pz_gridworlds.evaluation.plots import panels

WORLDS, STEPS = 64, 1000
PITCH = [[-15.5, 15.5], [-7.5, 7.5]]

run, picture = sys.argv[1:]
batch = soccer_v0.batch_env(WORLDS)
observations, _ = batch.reset(seed=0)
policies = {role: load_policy(run, member=role, seed=0) for role in observations}
places, kicks = [], dict.fromkeys(policies, 0)
for _ in range(STEPS):
    actions = {}
    for role, policy in policies.items():
        seen = observations[role].reshape(2 * WORLDS, -1)
        actions[role] = policy.act(seen, policy.initial_state(len(seen)))[0].reshape(WORLDS, 2, -1)
    observations, _, _, _, infos = batch.step(actions)
    places.append(batch.state().reshape(WORLDS, -1, 7)[:, : len(policies), :2])  # the first team
    for role in kicks:
        kicks[role] += infos["kicked"][role].sum()

figure, grid = panels(len(policies), 4.4, 2.5, across=2)
for axes, role, (x, y) in zip(
    grid, policies, np.concatenate(places).transpose(1, 2, 0), strict=True
):
    in_own_half, near_wall = np.mean(x < 0), np.mean((abs(x) > 14.3) | (abs(y) > 6.3))
    print(f"{role}: {in_own_half:.0%} of the time in its own half, {near_wall:.0%} near a wall")
    axes.hist2d(x, y, bins=(62, 30), range=PITCH, cmap="Blues", norm=PowerNorm(0.5))
    axes.axvline(0, color="grey", linewidth=0.5)
    axes.set(title=f"{role}: {kicks[role] / sum(kicks.values()):.0%} of kicks", aspect="equal")
figure.supxlabel("metres from the centre; the team attacks to the right")
figure.savefig(picture)
