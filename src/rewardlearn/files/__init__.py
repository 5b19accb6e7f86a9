"""Reading and writing files safely: for tasks, runs and plugins alike."""
