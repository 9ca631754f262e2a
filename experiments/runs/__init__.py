"""The run folder: its identity, its contents and its mirror in wandb."""
