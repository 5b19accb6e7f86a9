"""Instruction following in a maze that the agent cannot see."""
