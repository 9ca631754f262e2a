"""Cross-validated behaviour cloning: what the demonstrations alone say about the policy."""
