"""Play and replays in a browser. Only `server.py` needs the extra `web`."""
