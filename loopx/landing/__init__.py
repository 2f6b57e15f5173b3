"""Checking work and landing it: the git and the processes behind `kernel/delivery/`."""
