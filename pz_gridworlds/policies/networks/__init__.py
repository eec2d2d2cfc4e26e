"""The networks behind trained policies. Only this package and the trainer need torch."""
