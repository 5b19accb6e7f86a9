"""An audit's reward for verl.

Add these overrides to verl's training command:

    reward_model.reward_manager=batch custom_reward_function.path=examples/verl_reward.py

Set REWARDLEARN_AUDIT to the audit's folder. verl's other reward managers pass one completion at a
time, which leaves the reward nothing to compare it with.
"""

import os

import rewardlearn

compute_score = rewardlearn.load_reward(os.environ["REWARDLEARN_AUDIT"]).for_verl
