"""What defines a game: its parts, options, agents, actions and look."""
