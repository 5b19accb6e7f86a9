"""Bayesian optimisation of the reward. It is registered through entry points, like any plugin."""
