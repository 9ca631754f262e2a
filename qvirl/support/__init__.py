"""What the method stands on: networks, optimisation, compilation and checks."""
