"""Tools that MCP servers offer. Only `connection` imports the SDK, which takes a second."""
