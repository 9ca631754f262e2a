"""Many runs as one table, and its statistics. Nothing here loads a model."""
