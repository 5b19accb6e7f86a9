# Logs to wandb as well as to metrics.csv. It also takes logger.project, .entity, .group, .mode
# and .every.
name: wandb
