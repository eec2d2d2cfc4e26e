"""What agents see. Each sensor is a small dataclass with a compiled loop behind it."""
