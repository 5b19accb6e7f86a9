"""The LightningModules and the data module. They work under a stock ``Trainer``."""
