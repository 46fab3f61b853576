"""What a model can do to files, processes and the web."""
