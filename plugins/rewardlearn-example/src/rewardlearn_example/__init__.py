"""A rewardlearn plugin to copy: two feature sets and an objective."""
