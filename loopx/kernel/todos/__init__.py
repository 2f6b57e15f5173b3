"""A todo's status, and what it waits for."""
