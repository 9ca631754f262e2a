"""Where demonstrations and auxiliary transitions come from."""
