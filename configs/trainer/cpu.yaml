accelerator: cpu
devices: 1
