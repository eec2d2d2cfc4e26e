"""Any PettingZoo `ParallelEnv` in the place of a game. See docs/other_environments.md."""
