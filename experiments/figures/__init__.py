"""Figures, drawn from the tables in a run folder."""
