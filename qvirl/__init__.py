"""Bayesian inverse reinforcement learning with continuous actions."""

import lazy_loader

# The names are in __init__.pyi. Each loads on first use, so that what needs no JAX starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
