"""What the runtime itself says of a run's work."""
