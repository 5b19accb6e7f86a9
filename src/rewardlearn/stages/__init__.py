"""The built-in stages of a method, and the Trainer that the training stage sets up."""
