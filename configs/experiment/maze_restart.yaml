# @package _global_
# rewardlearn train experiment=maze_restart
#
# The meta-gradient alone, from zero weights. It learns the reward under IML, where the policy has
# no favourite success for it to confirm. A new policy is then trained under that reward.
defaults:
  - override /task: maze
  - override /method: merl

task:
  instruction: shortest
contrastive: false
meta:
  loss: prob
  every: 1
method:
  stages: [learn_reward, restart, train]
stages:
  learn_reward:
    name: train
    steps: 200
    objective: iml
    weighting: paper_softmax
    meta_lr: 0.01
