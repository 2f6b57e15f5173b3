"""Where new todos come from."""
