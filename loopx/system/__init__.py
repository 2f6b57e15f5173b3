"""This machine's files and processes."""
