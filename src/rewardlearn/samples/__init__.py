"""Read files of model samples, and check their final answers. Nothing here imports torch."""
