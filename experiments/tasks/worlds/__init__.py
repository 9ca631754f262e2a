"""Small problems whose answers are known, for checking posteriors."""
