"""A rewardlearn plugin to copy: one feature set and one objective."""
