"""The values that `map=` takes, and the readers of map and wall files."""
