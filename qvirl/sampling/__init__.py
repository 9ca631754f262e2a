"""NumPyro's NUTS, run in rounds that are checked for mixing and saved."""
