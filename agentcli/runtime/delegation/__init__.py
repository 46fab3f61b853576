"""From a spawning tool's order to a run, and the tools round that."""
