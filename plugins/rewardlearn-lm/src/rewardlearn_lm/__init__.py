"""Learn which of a language model's verified samples to trust."""
