"""What every command is built from: calls, options, ids and output."""
