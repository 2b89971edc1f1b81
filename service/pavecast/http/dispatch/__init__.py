"""Takes a prediction request in within the limits, and picks where its work runs."""
