"""Transitions, their units and their bounds."""
