"""Simulators, demonstrations, shipped experts, and worlds with known answers."""
