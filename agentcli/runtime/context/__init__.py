"""What enters a run's context besides its messages, and what leaves it."""
