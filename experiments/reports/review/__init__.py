"""The page that a supervisor checks."""
