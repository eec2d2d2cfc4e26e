"""The built-in games. Each package has a `GAME`, and none imports another."""
