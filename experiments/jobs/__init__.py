"""What one run does: a fit, an expert's training, a study's part or a benchmark."""
