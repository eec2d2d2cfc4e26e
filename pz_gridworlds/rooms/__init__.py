"""People in the seats of a game. Nothing here knows of a window or a browser."""
