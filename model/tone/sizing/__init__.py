"""Word lengths, gains and thresholds for the parts that every tone method shares."""
