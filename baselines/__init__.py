"""What QVIRL is compared with, and the RL agents that make experts."""
