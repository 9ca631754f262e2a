"""Off-policy learning in a simulator, and the auxiliary episodes that a fit gathers with it."""
