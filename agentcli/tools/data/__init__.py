"""SQL over data files."""
