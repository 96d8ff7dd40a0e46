"""The cache, templates, and writing files whole or not at all."""
