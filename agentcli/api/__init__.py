"""The Python API: the session that the front ends use, made short to write against."""
