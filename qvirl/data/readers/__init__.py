"""Demonstration files, in the layouts that people have them in."""
