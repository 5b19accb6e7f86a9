# @package _global_
# rewardlearn train experiment=paper_maze_mapo
#
# Table 12: MAPO with the underspecified reward.
defaults:
  - override /task: maze
  - override /method: mapo

steps: 8000
entropy: 0.0132
optimizer:
  lr: 0.0093
  decay: 0
  weight_decay: 0
