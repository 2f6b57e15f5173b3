"""Confining runs and checks with bubblewrap, and the socket by which a run reaches loopx."""
