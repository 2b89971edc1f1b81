"""A section's surveys become one row of state: its level, its trend, and how sure they are."""
