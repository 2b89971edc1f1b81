"""How fast roughness grows: fitted to repeat surveys, with its spread and its back-tests."""
