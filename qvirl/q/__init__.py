"""Q-functions: their families, their basis, the Bellman solve and the likelihood of actions."""
