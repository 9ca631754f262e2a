"""Tables, figures and the review."""
