"""The hardware of tone cores."""
