"""Start the processes of a run, and stop them in good order."""
