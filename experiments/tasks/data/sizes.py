"""How much of the demonstrations is used. Reports read this too, and must not load a simulator."""

ROLLED_OUT_TRAJECTORIES = 10
HELD_OUT_SHARE_OF_A_FILE = 0.2
MOST_HELD_OUT_STEPS = 10_000
