from pz_gridworlds.foundation.layers import ARGUMENTS, Layer
from pz_gridworlds.policies import resolve
from pz_gridworlds.registry import find
from pz_gridworlds.rooms.room import Room
from pz_gridworlds.rooms.setup import Setup


def setup_of(name, players=1, policies=(), relative_keys=False, **options):
    game = find(name)
    in_turn = [resolve(game, policy) for policy in policies]
    stated = [Layer(ARGUMENTS, options)]
    return Setup.of(game, (in_turn, {}), stated, players, relative_keys=relative_keys)


def room_of(name, seed=0, scene=None, **keywords):
    room = Room(setup_of(name, **keywords), seed)
    if scene:
        room.sim.reset(seed, scenes=[scene])
        room._keep()
    return room


def tap(room, *buttons, seat=0):
    for button in buttons:
        room.press(seat, button)
        room.people[seat].release(button)
