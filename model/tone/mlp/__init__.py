"""The single-tone paper's network."""
