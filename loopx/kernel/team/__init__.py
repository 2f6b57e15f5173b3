"""Goals, agents, and what they are allowed."""
