"""What commands keep: built directories and their migrations, and tracks of results."""
