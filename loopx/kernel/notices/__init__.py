"""Telling an agent or a person."""
