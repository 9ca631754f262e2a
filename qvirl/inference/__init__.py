"""Inference on the model's weights."""
