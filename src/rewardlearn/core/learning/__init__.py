"""Gradients of the policy, and the ways in which a reward's parameters are learned."""
