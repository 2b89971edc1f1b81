"""Model bundles: their card, their files, and running their graphs."""
