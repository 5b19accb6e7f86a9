# Beside metrics.csv. Also takes logger.project, .entity, .group and .mode.
name: wandb
