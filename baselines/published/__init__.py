"""QVIRL as published, where a network outputs Q's variances and a kernel gives its correlations."""
