"""The probabilistic model: quadratic Q-functions under a prior on the rewards they imply."""
