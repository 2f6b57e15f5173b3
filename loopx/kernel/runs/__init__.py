"""Attempts at work, and what they hold and use."""
