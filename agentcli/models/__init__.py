"""Routes to models, and what is common to all of them."""
