"""How fast roughness grows: fitted to repeat surveys, with its bands and its back-test."""
