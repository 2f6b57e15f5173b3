"""Commands that plan the work."""
