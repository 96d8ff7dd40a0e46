"""The hardware of carrier cores."""
