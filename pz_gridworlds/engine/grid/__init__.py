"""The vocabulary of grid games: cells, moves, beams, maps and views."""
