"""From a spec to a Design: layout, word lengths and thresholds."""
