"""A Design as steps for the sequencer."""
