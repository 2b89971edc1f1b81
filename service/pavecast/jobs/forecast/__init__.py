"""The `forecast` job: each section's roughness year by year, from its own surveys."""
