"""The jobs that only studies run: problems whose answers are known."""
