"""Turn the user's settings into a checked config, and names into parts."""
