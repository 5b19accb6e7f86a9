# rewardlearn train -m hydra/launcher=slurm trainer=gpu trainer.devices=4 hydra.launcher.partition=NAME
#
# One task on each node starts that node's ranks. Each device gets 8 CPUs and 32 GB of memory.
# A job that is preempted, or is about to time out, saves and is requeued.
defaults:
  - submitit_slurm
  - _self_

name: rewardlearn
nodes: ${oc.select:trainer.num_nodes,1}
tasks_per_node: 1
gpus_per_node: ${rewardlearn.gpus:${trainer.accelerator},${trainer.devices}}
cpus_per_task: ${rewardlearn.per_device:8,${trainer.devices}}
mem_gb: ${rewardlearn.memory:32,${trainer.devices}}
timeout_min: 240
signal_delay_s: 120
max_num_timeout: 100
