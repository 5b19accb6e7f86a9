# @package _global_
# rewardlearn train experiment=paper_maze_oracle
#
# Table 11: MAPO when only the instructed walk counts as a success.
defaults:
  - override /task: maze
  - override /method: oracle
  - override /objective: mapo

objective:
  samples: 0  # the verifier would accept samples that the oracle does not
steps: 8000
entropy: 0.0339
optimizer:
  lr: 0.0054
  decay: 0
  weight_decay: 0
