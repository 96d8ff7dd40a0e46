"""Blocks that know no method: memories, queues, tables and the CIC decimator."""
