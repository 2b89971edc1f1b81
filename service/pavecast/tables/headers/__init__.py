"""What a table's headers and the user's options decide, before any cell is read."""
