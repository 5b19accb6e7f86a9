# @package _global_
# rewardlearn train experiment=paper_maze_merl
#
# Table 13: MeRL with a softmax of the pairwise reward, from the policy of Table 12.
defaults:
  - override /task: maze
  - override /method: merl
  - override /objective: mapo

steps: 5000
entropy: 0.0002
optimizer:
  lr: 0.042
  decay: 0
  weight_decay: 0
  clip_norm: 0.01
weighting: paper_softmax
contrastive: false
meta:
  lr: 0.00015
  every: 1
  loss: prob
method:
  stages: [warm_start, train]
stages:
  warm_start:
    name: train
    steps: 8000
    objective: mapo
    weighting: none
    lr: 0.0093
    entropy: 0.0132
