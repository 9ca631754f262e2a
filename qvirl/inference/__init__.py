"""The model's one log density, and the two engines that fit it: QVIRL and ValueWalk."""
