"""Check and land."""
