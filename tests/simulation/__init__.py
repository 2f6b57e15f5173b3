"""A seeded simulation of the real kernel and store, judged by a model. See docs/architecture.md."""
