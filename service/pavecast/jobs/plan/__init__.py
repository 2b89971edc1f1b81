"""The `plan` job: what it takes, and each section's outlook if nothing is done."""
