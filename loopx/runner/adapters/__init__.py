"""The kinds of agent: how each is started, and what its output says about the run."""
