"""The agent's loop, and changes to work under way."""
