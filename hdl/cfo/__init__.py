"""The hardware of the carrier-offset cores."""
