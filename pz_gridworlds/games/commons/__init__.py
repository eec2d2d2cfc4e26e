"""What Harvest and Cleanup have in common."""
