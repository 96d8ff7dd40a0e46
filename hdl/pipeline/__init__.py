"""The datapath that takes a sample on every clock: a fixed schedule of small registered steps."""
