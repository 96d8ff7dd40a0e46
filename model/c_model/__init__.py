"""A Design as C99."""
