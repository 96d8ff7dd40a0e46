"""What a check is, and how trials set its limit. Every kind of core gets its flags from these."""
