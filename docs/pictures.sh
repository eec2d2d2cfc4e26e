#!/usr/bin/env bash
# Makes each game's animation and its replay again. Run it from the repository's root.
set -euo pipefail
recordings=$(mktemp -d)
trap 'rm -rf "$recordings"' EXIT

film() {
    local game=$1 pixels=$2
    shift 2
    pz-gridworlds run "$game" "$@" --board-only "$pixels" --overwrite \
        --video "docs/images/$game.gif" --record "$recordings/$game.jsonl"
    pz-gridworlds replay "$recordings/$game.jsonl" --overwrite --html "docs/replays/$game.html"
}

film snake 168 --policy forager --set height=14 --set width=14 --set num_agents=3 \
    --set food_rate=0.003 --set max_cycles=90 --seed 1
film lasertag 168 --set num_agents=3 --set max_cycles=70 --seed 0
film harvest 168 --set map=garden --set num_agents=3 --set regrowth_prob_3=0.15 \
    --set max_cycles=70 --seed 0
film cleanup 168 --policy cleaner --policy cleaner --policy free_rider --set map=brook \
    --set num_agents=3 --set max_cycles=90 --seed 0
film collision_avoidance 168 --preset evaluation --set generator=circle --set num_agents=5 \
    --seed 2 --plot docs/images/paths.png
film soccer 200 --set max_cycles=120 --seed 4
film treasure_hunt 168 --set map=small3 --set refresh_rate=20 --set max_cycles=70 --seed 0
film foraging 240 --preset 10x10-3p-3f --episodes 3 --seed 0
film matrix 300 --policy pure_0 --policy pure_1 --set max_cycles=100 --seed 0
film kitchen 200 --preset coordination_ring --set max_cycles=70 --seed 0
film warehouse 220 --preset tiny-4ag --set max_cycles=70 --seed 0
