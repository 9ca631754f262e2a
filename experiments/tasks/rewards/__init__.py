"""Rewards that are written as named terms, and the MuJoCo worlds that have them."""
