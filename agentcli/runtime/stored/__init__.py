"""Sessions that are read back: to resume, search, export or delete."""
