"""The further words of a tone core's result."""
