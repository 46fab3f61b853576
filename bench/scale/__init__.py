"""Large jobs through each front end, at a size and at ten times that."""
