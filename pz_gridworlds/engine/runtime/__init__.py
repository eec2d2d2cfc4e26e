"""What runs a game: a batch of worlds, its steps and its scenes."""
