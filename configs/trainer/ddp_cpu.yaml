# Two gloo ranks on one machine, to try out several ranks without a GPU.
accelerator: cpu
devices: 2
