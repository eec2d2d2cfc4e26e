"""What every layer stands on: checks on users' values, their files, and settings."""
