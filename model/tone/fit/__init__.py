"""The arithmetic of the sine fit, which every tone method may carry."""
