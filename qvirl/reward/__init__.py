"""Priors on the reward, and the evidence that comes from comparing behaviour."""
