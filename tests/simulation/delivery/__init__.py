"""The simulation of checks and the merge queue, over a model of git."""
