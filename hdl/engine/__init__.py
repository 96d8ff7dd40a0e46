"""A kernel cut at the sample rate: streamed loops for its samples, and a host for its frames."""
