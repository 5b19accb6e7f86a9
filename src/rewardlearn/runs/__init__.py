"""A run as it is stored: its config, its folder, its checkpoints and its evaluation."""
