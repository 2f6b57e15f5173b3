"""The way from `done` to finished."""
