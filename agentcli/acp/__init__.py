"""The editor front end: the Agent Client Protocol on stdin and stdout."""
