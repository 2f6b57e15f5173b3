"""A seeded simulation of the real kernel and store. See docs/architecture.md."""
