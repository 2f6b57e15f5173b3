"""Commands that look after the workspace."""
