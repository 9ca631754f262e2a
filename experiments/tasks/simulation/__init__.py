"""Gymnasium tasks, and rollouts in them."""
