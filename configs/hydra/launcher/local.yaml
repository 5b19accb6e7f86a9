# rewardlearn train -m hydra/launcher=local seed=0,1
#
# What the slurm preset does, on this machine's CPU. All jobs start at once.
defaults:
  - submitit_local
  - _self_

tasks_per_node: 1
timeout_min: 240
