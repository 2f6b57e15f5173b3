"""Open work always has a next step."""
