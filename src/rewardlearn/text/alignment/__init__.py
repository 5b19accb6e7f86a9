"""A reward that is learned from text alone: how well a trajectory explains its context."""
