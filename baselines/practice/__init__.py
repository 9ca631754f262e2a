"""An apprentice that practises in the simulator, on a reward that comes from the posterior."""
